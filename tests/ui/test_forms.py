from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QCheckBox, QComboBox, QLabel, QLineEdit, QPlainTextEdit

from sayso.ui.forms.editor import TextEditor
from sayso.ui.forms.form import SchemaForm
from tests.ui.driver import pause

PROPERTIES = {
    "name": {"type": "string", "minLength": 2, "default": "Sample"},
    "email": {"type": "string", "format": "email"},
    "site": {"type": "string", "format": "uri"},
    "day": {"type": "string", "format": "date"},
    "moment": {"type": "string", "format": "date-time"},
    "age": {"type": "integer", "minimum": 0, "maximum": 150, "default": 30},
    "score": {"type": "number", "default": 95.5},
    "verified": {"type": "boolean", "default": True},
    "old": {"type": "string", "enum": ["a", "b"], "enumNames": ["Ay", "Bee"], "default": "b"},
    "titled": {"type": "string", "oneOf": [{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]},
    "plain": {"type": "array", "items": {"enum": ["x", "y"]}, "default": ["y"], "maxItems": 1},
    "many": {"type": "array", "items": {"anyOf": [{"const": "f", "title": "Fish & chips"}]}},
}
DEFAULTS = {name: part["default"] for name, part in PROPERTIES.items() if "default" in part}


def control(form, kind, name):
    return next(w for w in form.findChildren(kind) if name in (w.accessibleName(), w.property("text")))


def problems(form):
    labels = form.findChildren(QLabel)
    return [label.text() for label in labels if label.property("look") == "problem" and label.text()]


@pytest.fixture(autouse=True)
def delete_widgets(qapp):
    """Here, rather than on whichever thread collects garbage next."""
    yield
    for widget in qapp.topLevelWidgets():
        if isinstance(widget, SchemaForm | TextEditor):
            widget.deleteLater()
    pause(0)


@pytest.fixture
def form(theme):
    return SchemaForm({"type": "object", "properties": PROPERTIES, "required": ["name"]}, None, theme)


def test_an_untouched_form_gives_its_defaults(form):
    assert form.checked_values() == DEFAULTS


def test_every_kind_of_field_gives_its_type(form):
    for name, text in {
        "Age": "41",
        "Score": "1e2",
        "Day": "2030-01-31",
        "Moment": "2030-01-31 14:30",
    }.items():
        control(form, QLineEdit, name).setText(text)
    control(form, QComboBox, "Titled").setCurrentText("Green")
    control(form, QComboBox, "Old").setCurrentText("Ay")
    control(form, QCheckBox, "Verified").click()
    control(form, QCheckBox, "Fish && chips").click()
    moment = datetime(2030, 1, 31, 14, 30).astimezone().isoformat()
    typed = {"age": 41, "score": 100.0, "day": "2030-01-31", "moment": moment}
    chosen = {"titled": "g", "old": "a", "verified": False, "many": ["f"]}
    assert form.checked_values() == DEFAULTS | typed | chosen


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("Name", "", "needed"),
        ("Name", "A", "too short"),
        ("Email", "nobody", "email"),
        ("Site", "example", "full address"),
        ("Day", "2030-02-31", "date"),
        ("Moment", "noon", "date and time"),
        ("Age", "200", "maximum"),
        ("Age", "1.5", "integer"),
        ("Score", "nan", "Enter a number"),
    ],
)
def test_a_wrong_value_is_pointed_out(form, name, text, advice):
    control(form, QLineEdit, name).setText(text)
    assert form.checked_values() is None
    assert [advice in problem for problem in problems(form)] == [True]


def test_too_many_choices_are_refused(form):
    control(form, QCheckBox, "x").click()
    assert form.checked_values() is None


def test_arguments_that_were_not_touched_come_back_exactly(theme):
    values = {
        "path": "a.txt",
        "content": "\ufeffone\r\ntwo\u00a0\u2028\rthree\x00\n",
        "huge": "x" * 100_000,
        "ratio": 1.0,
        "id": 2**70,
        "nested": {"b": [1.10, None], "a": "\u2029"},
        "nothing": None,
    }
    schema = {"properties": {"ratio": {"type": "number"}, "flag": {"type": "boolean", "default": True}}}
    form = SchemaForm(schema, values, theme)
    control(form, QLineEdit, "Path").setText("b.txt")
    assert repr(form.checked_values()) == repr(values | {"path": "b.txt"})

    control(form, QPlainTextEdit, "B").insertPlainText("{")
    assert form.checked_values() is None
    assert "not valid JSON" in problems(form)[0]


@given(text=st.text("ab \t\r\n\u00a0\u2028\u2029\ufeff\x00\ufffc\ufdd0😀", max_size=30))
def test_typing_at_the_end_of_a_text_changes_nothing_before_it(theme, text):
    editor = TextEditor(theme, "Text", text)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.insertPlainText("!")
    assert editor.value() == text + "!"


def test_a_new_line_gets_the_texts_usual_ending(theme):
    editor = TextEditor(theme, "Text", "one\r\ntwo\r\n")
    editor.insertPlainText("zero\n")
    assert editor.value() == "zero\r\none\r\ntwo\r\n"


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(" a\n\r\u202e", max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@given(value=JSON, other=JSON)
def test_a_change_deep_inside_leaves_every_other_value_exactly_as_it_was(theme, value, other):
    form = SchemaForm({}, {"rows": [{"mine": "old", "kept": value}, other]}, theme)
    control(form, QLineEdit, "Mine").setText("new")
    assert repr(form.checked_values()) == repr({"rows": [{"mine": "new", "kept": value}, other]})


def test_a_schema_that_holds_itself_makes_a_form_of_bounded_size(theme):
    schema = {"type": "object", "properties": {f"child{n}": {"$ref": "#/$defs/node"} for n in range(9)}}
    form = SchemaForm(schema | {"$defs": {"node": schema}}, {}, theme)
    assert len(form.findChildren(QPlainTextEdit)) <= 110
    assert form.checked_values() == {}
