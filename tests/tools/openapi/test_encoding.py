import json
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sayso.tools.contract import ToolError
from sayso.tools.openapi.catalogue import FORM, Operation, Parameter
from sayso.tools.openapi.encoding import build_request

BASE = "https://example.org/v1"
TEXT = st.text(st.sampled_from("/\\?#&=%+;., \r\n\0é[]{}@:a2") | st.characters(codec="utf-8"), min_size=1)


def request(parameter, value, path="/items", media_type=""):
    operation = Operation("test", "POST", path, "", {}, {"x": parameter}, media_type)
    return build_request(BASE, operation, {"x": value})


@given(TEXT)
def test_text_stays_one_value(text):
    assume(".." not in text and text != ".")

    in_path = urlsplit(request(Parameter("x", "path"), text, "/items/{x}/tags").url)
    in_query = urlsplit(request(Parameter("x", "query"), text).url)
    in_form = request(Parameter("x", "field"), text, media_type=FORM).body
    in_json = request(Parameter("x", "field"), text, media_type="application/json").body

    assert [unquote(part) for part in in_path.path.split("/")] == ["", "v1", "items", text, "tags"]
    assert parse_qsl(in_query.query) == parse_qsl(in_form.decode()) == [("x", text)]
    assert json.loads(in_json) == {"x": text}


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a/..", "..\\admin", "..;", [], None])
def test_a_path_value_cannot_lead_elsewhere(value):
    with pytest.raises(ToolError):
        request(Parameter("x", "path"), value, "/items/{x}")


@pytest.mark.parametrize("value", ["a\r\nX-Other: 1", "a\n", "é"])
def test_a_header_is_one_line(value):
    with pytest.raises(ToolError, match="one line"):
        request(Parameter("X-Note", "header"), value)


@pytest.mark.parametrize(
    ("style", "explode", "value", "query"),
    [
        ("", True, [1, True], "x=1&x=true"),
        ("", False, ["a,b", "c"], "x=a%2Cb,c"),
        ("pipeDelimited", False, [1, 2], "x=1%7C2"),
        ("", True, {"a": 1}, "a=1"),
        ("deepObject", True, {"a": {"b": 1}}, "x%5Ba%5D%5Bb%5D=1"),
        ("json", True, {"a": 1}, "x=%7B%22a%22%3A1%7D"),
    ],
)
def test_query_styles(style, explode, value, query):
    assert request(Parameter("x", "query", style, explode), value).url == f"{BASE}/items?{query}"
