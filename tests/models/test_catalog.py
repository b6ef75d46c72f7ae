import pytest

from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS, CatalogEntry, Usage, look_up
from auto_tool_agent.models.choice import LISTED

RATES = {"input_cost_per_token": 10, "output_cost_per_token": 100}


@pytest.mark.parametrize("provider", [each for each in LISTED if each.default_model], ids=lambda each: each.name)
def test_each_default_model_has_a_price_and_no_end_date(provider):
    listing = look_up(provider.name, provider.default_model)
    assert listing.cost(Usage(1000, 1000)) > 0
    assert "deprecation_date" not in listing.entry


@pytest.mark.parametrize(("provider", "model"), [("openai", "unheard-of"), ("openai", "claude-sonnet-5-5")])
def test_a_model_that_the_provider_does_not_sell_has_no_price(provider, model):
    listing = look_up(provider, model)
    assert (listing.cost(Usage(1, 1)), listing.context_tokens) == (None, UNKNOWN_CONTEXT_TOKENS)


def test_an_alias_has_its_models_price():
    assert look_up("anthropic", "claude-sonnet-latest").cost(Usage(1, 1)) > 0


def test_cached_tokens_have_their_own_rates():
    usage = Usage(10, 1, cache_read_tokens=5, cache_write_tokens=2)
    cached = {"cache_read_input_token_cost": 1, "cache_creation_input_token_cost": 12}
    assert CatalogEntry(RATES | cached).cost(usage) == 3 * 10 + 5 * 1 + 2 * 12 + 100
    assert CatalogEntry(RATES).cost(usage) == 10 * 10 + 100


@pytest.mark.parametrize(
    "entry",
    [
        RATES | {"input_cost_per_token_above_8k_tokens": 30, "input_cost_per_token_above_2k_tokens": 20},
        {"tiered_pricing": [RATES | {"range": [0, 8000]}, {"range": [8000, 99000], "input_cost_per_token": 30}]},
    ],
)
def test_a_long_prompt_has_a_higher_rate(entry):
    assert [CatalogEntry(entry).cost(Usage(tokens, 0)) for tokens in (1000, 9000)] == [1000 * 10, 9000 * 30]
