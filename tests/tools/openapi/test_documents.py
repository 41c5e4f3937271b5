import json

import pytest
from jsonschema import Draft202012Validator

from sayso.errors import SaysoError
from sayso.tools.openapi.catalogue import read_catalogue

YAML = """openapi: 3.1.0
info: {title: Café}
servers:
  - url: https://{region}.example.org/v1/
    variables: {region: {default: eu}}
x-shared: &shared {in: query, required: true}
paths:
  /stock:
    get:
      parameters:
        - <<: *shared
          name: country
          schema: {type: string, enum: [NO, on, 2030-01-02, 010, 7]}
      responses: {200: {description: Fine}}
"""


def read(paths, **schemas):
    document = {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}
    return read_catalogue(json.dumps(document).encode(), "test")


def posting(schema, media_type="application/json"):
    return {"post": {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_is_read_as_people_save_it(encoding):
    catalogue = read_catalogue(YAML.replace("\n", "\r\n").encode(encoding), "test")

    [operation] = catalogue.operations
    assert (catalogue.title, catalogue.base_url) == ("Café", "https://eu.example.org/v1")
    assert operation.schema["required"] == ["country"]
    assert operation.schema["properties"]["country"]["enum"] == ["NO", "on", "2030-01-02", "010", "7"]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not an OpenAPI 3"),
        ('{"swagger": "2.0"}', "Swagger 2.0"),
        ("<!doctype html>", "web page"),
        ('{"openapi": ', "not valid JSON"),
        ("a: [", "not valid YAML"),
        ("openapi: 3.0.0\npaths: 7", "no operation"),
        (ALIAS_BOMB, "aliases"),
        ("a: &a [*a]", "inside itself"),
        ("[" * 100_000, "nest"),
        ("- " * 300 + "x", "nested"),
        ('{"a":' * 100_000, "nested"),
        ("\0\1\2\3" * 50, "not text"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_document_is_refused_with_the_cause(text, cause):
    with pytest.raises(SaysoError, match=cause):
        read_catalogue(text.encode(), "test")


@pytest.mark.parametrize(
    ("path", "item", "cause"),
    [
        ("/a", posting({"$ref": "other.yaml#/Pet"}), "never fetched"),
        ("/a", posting(ref("Missing")), "lacks"),
        ("/a", posting(ref("Circle")), "circle"),
        ("/a", posting({}, "multipart/form-data"), "multipart"),
        ("/a", {"get": {"parameters": [7]}}, "no name"),
        ("/a", {"get": "text"}, "not an object"),
        ("/a", {"get": {"servers": [{"url": "https://other.example"}]}}, "another address"),
        ("@other.example/", {"get": {}}, "starts with /"),
    ],
)
def test_a_broken_operation_takes_out_only_itself(path, item, cause):
    catalogue = read({path: item, "/fine": {"get": {}}}, Circle=ref("Circle"))

    assert [operation.path for operation in catalogue.operations] == ["/fine"]
    assert cause in catalogue.problems[0]


def test_schemas_become_plain_json_schema():
    base = {"required": ["id", "name"], "properties": {"id": {"readOnly": True}, "name": {"type": "string"}}}
    own = {
        "age": {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "nullable": True},
        "odd": {"type": "file", "required": True, "minLength": "3", "pattern": "\\p{L}("},
        "parent": ref("Pet"),
    }
    pet = {"type": "object", "allOf": [ref("Base"), {"properties": own}]}

    schema = read({"/pets": posting(ref("Pet"))}, Base=base, Pet=pet).operations[0].schema

    Draft202012Validator.check_schema(schema)
    accepts = Draft202012Validator(schema).is_valid
    assert schema["required"] == ["name"]
    assert accepts({"name": "Rex", "age": None, "odd": "x", "parent": {"name": "Max", "parent": {}}})
    assert not accepts({"name": "Rex", "age": 0})
    assert not accepts({"name": "Rex", "id": 1})


def test_references_that_multiply_stay_small():
    schemas = {f"S{n}": {"properties": {f"p{m}": ref(f"S{n + 1}") for m in range(10)}} for n in range(30)}

    [operation] = read({"/a": posting(ref("S0"))}, **schemas, S30={}).operations

    assert len(operation.schema["properties"]) == 10
    assert len(json.dumps(operation.schema)) < 20_000
