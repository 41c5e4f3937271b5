"""What a step cost."""

from sayso.journal.values import Usage


def price(address: str, model: str, usage: Usage) -> float | None:
    """In US dollars, from the table that ships with genai-prices. None when it is not listed."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
    )
    try:
        return float(genai_prices.calc_price(tokens, model, provider_api_url=address).total_price)
    except (LookupError, ValueError):
        return None
