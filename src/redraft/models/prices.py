"""What tokens cost: the user's price, or the table that genai-prices ships."""

import functools

from redraft.models.model import Model, split_name

_TABLE_NAMES = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google-cloud": "google",
    "xai": "x-ai",
}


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
    from genai_prices import Usage, calc_price

    read = min(cache_read, input_tokens)
    written = min(cache_write, input_tokens - read)
    used = Usage(
        input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=read, cache_write_tokens=written
    )
    return float(calc_price(used, listed[1], provider_id=listed[0]).total_price)


@functools.lru_cache(maxsize=1024)
def most_cost(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """Writing to a cache can cost more than plain input."""
    plain = cost(model, input_tokens, output_tokens)
    cached = cost(model, input_tokens, output_tokens, cache_write=input_tokens)
    return None if plain is None or cached is None else max(plain, cached)


@functools.cache
def _listed(name: str) -> tuple[str, str] | None:
    """The provider and the model, as the table names them."""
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
    return (found.provider.id, model) if found.total_price else None
