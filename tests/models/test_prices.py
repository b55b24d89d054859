import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from redraft import Model
from redraft.models import prices


def listed_cost(provider, model, **tokens):
    try:
        return calc_price(Usage(**tokens), model, provider_id=provider).total_price
    except LookupError:
        return None


@pytest.mark.parametrize(
    ("read", "written", "cached", "stored"),
    [(1234, 567, 0, 0), (9000, 1, 4096, 2048), (200_000, 900, 7, 0), (200_001, 900, 0, 7), (900_000, 5, 300_000, 1)],
)
def test_every_listed_model_costs_exactly_what_the_table_says(read, written, cached, stored):
    compared = 0
    for provider, model in ((each.id, entry.id) for each in providers for entry in each.models):
        if (ours := prices.cost(Model(f"{provider}:{model}"), read, written, cached, stored)) is not None:
            cache = {"cache_read_tokens": cached, "cache_write_tokens": stored}
            assert ours == float(listed_cost(provider, model, input_tokens=read, output_tokens=written, **cache)), model
            compared += 1
    assert compared > 500
