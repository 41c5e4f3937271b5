"""Prices and context sizes, from the table that ships with genai-prices."""

from typing import TYPE_CHECKING

from sayso.journal.values import Usage
from sayso.models.presets import preset_for

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def price(address: str, model: str, usage: Usage) -> float | None:
    """In US dollars. None when it is not listed."""
    listed = _look_up(address, model, usage)
    return float(listed.total_price) if listed else None


def listed_context_tokens(address: str, model: str) -> int | None:
    listed = _look_up(address, model, Usage())
    return listed.model.context_window if listed else None


def _look_up(address: str, model: str, usage: Usage) -> PriceCalculation | None:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
    )
    try:
        if preset_for(address).name == "bedrock":  # the table knows only its other host
            return genai_prices.calc_price(tokens, model, provider_id="aws")
        return genai_prices.calc_price(tokens, model, provider_api_url=address)
    except LookupError, ValueError:
        return None
