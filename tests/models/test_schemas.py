import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from sayso.consent.validation import Validator
from sayso.journal.schemas import repaired
from sayso.models.schemas import portable_schema
from sayso.tools.contract import object_schema

GITHUB = Path(__file__).parents[3] / "shared/data/github-mcp/tools.json"
REFUSED = {
    "$schema",
    "$ref",
    "$defs",
    "oneOf",
    "allOf",
    "not",
    "const",
    "exclusiveMinimum",
    "pattern",
    "format",
}


def portable(schema):
    """Checked against what any provider is known to refuse."""
    result = portable_schema(schema, frozenset({"additionalProperties"}))
    assert result["type"] == "object"
    assert not {"anyOf", "enum"} & set(result)
    waiting = [result]
    for part in waiting:
        assert not (REFUSED | {"additionalProperties"}) & set(part)
        assert isinstance(part.get("type"), str) or part["anyOf"]
        assert ("items" in part) == (part.get("type") == "array")
        assert ("properties" in part) == (part.get("type") == "object")
        assert set(part.get("required", ())) <= set(part.get("properties", ()))
        waiting += [*part.get("properties", {}).values(), *part.get("anyOf", ())]
        waiting += [part["items"]] if "items" in part else []
    return result


def test_a_plain_schema_loses_only_what_goes_without_saying():
    schema = object_schema({"format": {"type": "string", "minLength": 1}}, {"n": {"type": "integer"}})

    assert (
        portable_schema(schema, frozenset()) | {"additionalProperties": False} == repaired(schema) == schema
    )
    assert portable_schema(object_schema({}), frozenset()) == {"type": "object", "properties": {}}


@pytest.mark.parametrize(
    ("field", "sent"),
    [
        (
            {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
            {"type": "string", "default": None},
        ),
        ({"type": ["integer", "null"]}, {"type": "integer", "description": "(may be null)"}),
        ({"const": "open"}, {"type": "string", "enum": ["open"]}),
        (
            {"type": "number", "exclusiveMinimum": 0},
            {"type": "number", "description": "(exclusiveMinimum: 0)"},
        ),
        (
            {"$ref": "#/$defs/day", "description": "Due"},
            {"type": "string", "description": "Due (format: date)"},
        ),
        ({"allOf": [{"$ref": "#/$defs/day"}]}, {"type": "string", "description": "(format: date)"}),
        ("str", {"type": "string"}),
    ],
)
def test_fields_keep_their_meaning(field, sent):
    schema = {"properties": {"x": field}, "$defs": {"day": {"type": "string", "format": "date"}}}

    assert portable(schema)["properties"]["x"] == sent


def test_a_field_with_no_type_still_takes_anything():
    sent = Validator(portable({"properties": {"x": {"description": "Any"}}}))

    assert not any(sent.problems({"x": value}) for value in ("a", 1, True, {"b": 1}, [1]))


def test_alternatives_at_the_top_become_optional_properties():
    schema = {
        "oneOf": [object_schema({"id": {"type": "integer"}}), object_schema({"url": {"type": "string"}})]
    }

    assert portable(schema) == {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "url": {"type": "string"}},
    }


@pytest.mark.parametrize("joined", ["properties", "anyOf", "allOf"])
def test_references_that_loop_or_multiply_stay_small(joined):
    def level(number):
        parts = [{"$ref": f"#/$defs/{(number + 1) % 30}"} for _ in range(9)]
        return {joined: dict(zip("abcdefghi", parts, strict=True)) if joined == "properties" else parts}

    schema = {"properties": {"x": level(0)}, "$defs": {str(number): level(number) for number in range(30)}}

    assert len(json.dumps(portable(schema))) < 50_000


def test_only_a_reference_that_gets_nowhere_is_dropped():
    tree = {"properties": {"child": {"$ref": "#"}}}

    assert repaired(tree) == tree
    assert repaired({"anyOf": [{"$ref": "#"}]}) == {"anyOf": [{}]}


KEYWORDS = """type properties required items prefixItems anyOf oneOf allOf not enum const $ref $defs $id
$schema pattern patternProperties additionalProperties minimum exclusiveMinimum minLength multipleOf
description nullable uniqueItems format default dependentRequired x"""
LEAVES = [
    None,
    True,
    False,
    0,
    1.5,
    "string",
    "array",
    "object",
    "x",
    "(",
    "#/$defs/x",
    "#/enum/0",
    "https://a.test",
]
keywords = st.sampled_from(KEYWORDS.split())
values = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keywords, inner, max_size=4),
)


@given(st.dictionaries(keywords, values))
def test_any_jumble_becomes_usable(jumble):
    schema = {"properties": {"x": jumble}, **jumble}

    portable(schema)
    for value in ("a", 1, [1, "a"], {"x": {}}):
        assert isinstance(Validator(repaired(schema)).problems({"x": value}), list)


@pytest.mark.skipif(not GITHUB.exists(), reason="needs the shared data")
def test_githubs_schemas():
    tools = json.loads(GITHUB.read_bytes())
    for tool in tools["tools"] if isinstance(tools, dict) else tools:
        schema = tool["inputSchema"]
        assert repaired(schema) == schema
        Draft202012Validator.check_schema(sent := portable(schema))
        assert set(sent["properties"]) >= set(schema.get("properties", ()))
