"""Tool schemas as a provider will take them. The gate still validates against the original."""

from sayso.journal.values import Json


def portable_schema(schema: Json, refused: frozenset[str]) -> Json:
    # LM Studio needs `properties`, even when there are none.
    return {name: value for name, value in {"properties": {}, **schema}.items() if name not in refused}
