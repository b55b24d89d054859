"""What tokens cost: the user's price, or the table that genai-prices ships."""

import functools
from typing import NamedTuple
from urllib.parse import urlsplit

from redraft.models.model import Model, split_name
from redraft.models.target import address_of

_TABLE_NAMES = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google-cloud": "google",
    "xai": "x-ai",
}


class _Listing(NamedTuple):
    provider: str
    model: str
    warning: str | None
    """If this is the maker's price, assumed for an unlisted host, though other hosts are known to charge more."""


def cost(
    model: Model, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    """`input_tokens` includes the cached ones. `None` where the price is unknown."""
    if price := _stated(model):
        return (input_tokens * price[0] + output_tokens * price[1]) / 1_000_000
    if (listed := _listed(model.name, address_of(model))) is None:
        return None
    from genai_prices import Usage, calc_price

    read = min(cache_read, input_tokens)
    written = min(cache_write, input_tokens - read)
    used = Usage(
        input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=read, cache_write_tokens=written
    )
    tier = model.settings and (model.settings.get("openai_service_tier") or model.settings.get("service_tier"))
    context = {"service_tier": tier} if tier else None
    return float(calc_price(used, listed.model, provider_id=listed.provider, price_context=context).total_price)


def most_cost(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """Writing to a cache can cost more than plain input."""
    plain = cost(model, input_tokens, output_tokens)
    cached = cost(model, input_tokens, output_tokens, cache_write=input_tokens)
    return None if plain is None or cached is None else max(plain, cached)


def assumption(model: Model) -> str | None:
    """A warning, where the price is another host's."""
    listed = None if _stated(model) else _listed(model.name, address_of(model))
    return listed.warning if listed else None


def _stated(model: Model) -> tuple[float, float] | None:
    """The user's price, or nothing for a model on the user's own machine."""
    provider, name = split_name(model.name)
    own_ollama = provider == "ollama" and not name.endswith("cloud") and "ollama.com" not in str(address_of(model))
    return model.price or ((0, 0) if provider == "local" or own_ollama else None)


@functools.cache
def _listed(name: str, address: str | None) -> _Listing | None:
    provider, model = split_name(name)
    if address and (found := _lookup(model, provider_api_url=address)):
        return _Listing(found[0], model, None)
    if not (found := _lookup(model, provider_id=_TABLE_NAMES.get(provider, provider))):
        return None
    if not address or all(price <= found[2] for price in _prices_at_all_hosts(model)):
        return _Listing(found[0], model, None)
    warning = (
        f"The price of {name} at {urlsplit(address).hostname} is unknown, so {found[1]} is assumed. "
        "Give the real one with --price IN,OUT (price=)."
    )
    return _Listing(found[0], model, warning)


def _prices_at_all_hosts(model: str) -> list[float]:
    from genai_prices.data_snapshot import get_snapshot

    return [found[2] for host in get_snapshot().providers if (found := _lookup(model, provider_id=host.id))]


def _lookup(model: str, **where: str) -> tuple[str, str, float] | None:
    """The provider's id in the table, its price in words, and the cost of a sample call."""
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(input_tokens=1000, output_tokens=1000), model, **where)  # type: ignore[call-overload]
    except LookupError:
        return None
    if not found.total_price:  # The table lists some models with no prices, which is not the same as free.
        return None
    rates = f"${float(found.input_price * 1000):g} in and ${float(found.output_price * 1000):g} out"
    return found.provider.id, f"{found.provider.name}'s ({rates}, for a million tokens)", float(found.total_price)
