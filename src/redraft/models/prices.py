"""What tokens cost: the user's price, or the table that genai-prices ships."""

import functools
import operator
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from redraft.models.model import Model, split_name
from redraft.models.target import address_of

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_PARTS_OF_A_DOLLAR = 10**30  # Rates are whole numbers of these, so that a sum is exact.
_TABLE_NAMES = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google-cloud": "google",
    "xai": "x-ai",
}


class Price(NamedTuple):
    """The user's own rates, or a model's entry in the table."""

    stated: tuple[float, float] | None = None
    provider: str = ""
    model: str = ""
    service_tier: str | None = None
    warning: str | None = None
    """If this is the maker's price, assumed for an unlisted host, though other hosts are known to charge more."""

    def of(self, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0) -> float:
        """`input_tokens` includes the cached ones."""
        if self.stated:
            return (input_tokens * self.stated[0] + output_tokens * self.stated[1]) / 1_000_000
        read = min(cache_read, input_tokens)
        counts = (1, input_tokens, output_tokens, read, min(cache_write, input_tokens - read))
        rates = next(rates for least_input, rates in _rates(self, time.time() // 60) if input_tokens >= least_input)
        return sum(map(operator.mul, rates, counts)) / _PARTS_OF_A_DOLLAR


def price_at(address: str | None, model: Model) -> Price | None:
    """`None` where it is unknown. A model on the user's own machine is free."""
    provider, name = split_name(model.name)
    own_ollama = provider == "ollama" and not name.endswith("cloud") and "ollama.com" not in str(address)
    if model.price or provider == "local" or own_ollama:
        return Price(model.price or (0, 0))
    tier = model.settings and (model.settings.get("openai_service_tier") or model.settings.get("service_tier"))
    return _listed(model.name, address, tier or None)


def cost(model: Model, *tokens: int) -> float | None:
    """Takes the tokens as `Price.of` does."""
    price = price_at(address_of(model), model)
    return price.of(*tokens) if price else None


def most_cost(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """Writing to a cache can cost more than plain input."""
    price = price_at(address_of(model), model)
    return max(price.of(input_tokens, output_tokens, 0, written) for written in (0, input_tokens)) if price else None


@functools.lru_cache(maxsize=256)
def _rates(listed: Price, minute: float) -> list[tuple[int, list[int]]]:
    """From the highest tier down: its least input, and the cost of a call and of one more token of each kind.

    Within a tier the cost is linear, so the library is asked once a minute (some prices depend on the time of day),
    and not at each call, where it would take a tenth of the CPU.
    """
    from genai_prices import Usage, calc_price

    def priced(sent: int, output: int = 0, read: int = 0, written: int = 0) -> "PriceCalculation":
        return calc_price(
            Usage(input_tokens=sent, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written),
            listed.model,
            provider_id=listed.provider,
            genai_request_timestamp=datetime.fromtimestamp(minute * 60, UTC),
            price_context={"service_tier": listed.service_tier} if listed.service_tier else None,
        )

    def rates_at(sent: int) -> list[int]:
        base = priced(sent).total_price
        one_more = [priced(sent + 1), priced(sent, output=1), priced(sent, read=1), priced(sent, written=1)]
        each = [call.total_price - base for call in one_more]
        return [int(rate * _PARTS_OF_A_DOLLAR) for rate in (base - sent * each[0], *each)]

    prices = vars(priced(0).model_price).values()
    least_inputs = {0, *(tier.start + 1 for price in prices for tier in getattr(price, "tiers", ()))}
    return [(least, rates_at(least or 1)) for least in sorted(least_inputs, reverse=True)]


@functools.cache
def _listed(name: str, address: str | None, service_tier: str | None) -> Price | None:
    from genai_prices.data_snapshot import get_snapshot

    provider, model = split_name(name)
    if address and (found := _sample_call(model, provider_api_url=address)):
        return Price(None, found.provider.id, model, service_tier)
    if not (found := _sample_call(model, provider_id=_TABLE_NAMES.get(provider, provider))):
        return None
    elsewhere = (_sample_call(model, provider_id=host.id) for host in get_snapshot().providers)
    if not address or all(each.total_price <= found.total_price for each in elsewhere if each):
        return Price(None, found.provider.id, model, service_tier)
    warning = (
        f"The price of {name} at {urlsplit(address).hostname} is unknown, so {found.provider.name}'s "
        f"(${float(found.input_price * 1000):g} in and ${float(found.output_price * 1000):g} out, "
        "for a million tokens) is assumed. Give the real one with --price IN,OUT (price=)."
    )
    return Price(None, found.provider.id, model, service_tier, warning)


def _sample_call(model: str, **where: Any) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(input_tokens=1000, output_tokens=1000), model, **where)
    except LookupError:
        return None
    return found if found.total_price else None  # A model that is listed with no prices is not free.
