"""Reading a call's arguments from the text that the model wrote."""

import msgspec

from sayso.journal.values import Json

MAX_DEPTH = 64


def parse_arguments(text: str) -> Json:
    """Raises ValueError with a message that the model can act on."""
    try:
        arguments = msgspec.json.decode(text.strip() or "{}")
    except msgspec.DecodeError as error:
        raise ValueError(f"The arguments are not valid JSON: {error}.") from error
    except RecursionError as error:
        raise _too_deep() from error
    if not isinstance(arguments, dict):
        raise ValueError("The arguments must be a JSON object.")
    check_depth(arguments)
    return arguments


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [x for item in containers for x in (item.values() if isinstance(item, dict) else item)]
    raise _too_deep()


def _too_deep() -> ValueError:
    return ValueError(f"The arguments are nested more than {MAX_DEPTH} levels deep.")
