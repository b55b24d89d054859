"""What tokens cost: the user's price, or the table that genai-prices ships."""

import functools
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from redraft.models.model import Model, split_name

_TABLE_NAMES = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google-cloud": "google",
    "xai": "x-ai",
}


class _Tariff:
    """The library takes a twentieth of a call's CPU to price it, so it is asked once for the rate of each token."""

    def __init__(self, prices: Any) -> None:
        self._prices = prices
        tiers = [tier for price in vars(prices).values() for tier in getattr(price, "tiers", ())]
        self._flat_up_to = min((tier.start for tier in tiers), default=math.inf)
        self._for_a_call = self._ask(0, 0, 0, 0)
        one_of_each = [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)]
        self._rates = [self._ask(*one) - self._for_a_call for one in one_of_each]

    def cost(self, tokens: Sequence[int]) -> Decimal:
        """Of plain input, cache reads, cache writes and output."""
        if sum(tokens) > self._flat_up_to:
            return self._ask(*tokens)
        return sum((rate * count for rate, count in zip(self._rates, tokens, strict=True)), self._for_a_call)

    def _ask(self, plain: int, read: int, written: int, output: int) -> Decimal:
        from genai_prices import Usage

        used = Usage(
            input_tokens=plain + read + written,
            output_tokens=output,
            cache_read_tokens=read or None,
            cache_write_tokens=written or None,
        )
        return Decimal(self._prices.calc_price(used)["total_price"])


# By the identity of the prices, which have no hash. A model has several where they change with the date or hour.
_tariffs: dict[int, _Tariff] = {}


def cost(
    model: Model, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    """`input_tokens` includes the cached ones. `None` where the price is unknown."""
    if model.price is not None:
        return (input_tokens * model.price[0] + output_tokens * model.price[1]) / 1_000_000
    if split_name(model.name)[0] == "local":
        return 0.0
    if (listed := _listed(model.name)) is None:
        return None
    read = min(cache_read, input_tokens)
    written = min(cache_write, input_tokens - read)
    tokens = (input_tokens - read - written, read, written, output_tokens)
    prices = listed.get_prices(datetime.now(UTC))
    if id(prices) not in _tariffs:
        _tariffs[id(prices)] = _Tariff(prices)
    return float(_tariffs[id(prices)].cost(tokens))


@functools.lru_cache(maxsize=1024)
def most_cost(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """Writing to a cache can cost more than plain input."""
    plain = cost(model, input_tokens, output_tokens)
    cached = cost(model, input_tokens, output_tokens, cache_write=input_tokens)
    return None if plain is None or cached is None else max(plain, cached)


@functools.cache
def _listed(name: str) -> Any:
    from genai_prices import Usage, calc_price

    provider, model = split_name(name)
    try:
        found = calc_price(
            Usage(input_tokens=1000, output_tokens=1000),
            model,
            provider_id=_TABLE_NAMES.get(provider, provider),
        )
    except LookupError:
        return None
    # The table lists some models with no prices, which is not the same as free.
    return found.model if found.total_price else None
