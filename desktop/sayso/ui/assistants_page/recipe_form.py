"""A prompt or a script, with its name and parameters."""

import keyword
import re

import msgspec

from sayso.errors import SaysoError
from sayso.settings.recipe import Parameter, Recipe
from sayso.text import shorten
from sayso.ui.assistants_page.fields import Field, Rows, evenly
from sayso.ui.assistants_page.section import Form
from sayso.ui.controls import STRETCH, Choice, Label, down, scrolled
from sayso.ui.drafts import Prose
from sayso.ui.form_dialog import titled
from sayso.ui.page_parts import line_edit
from sayso.ui.theme import Theme

_TYPES = {"text": "Text", "integer": "Integer", "number": "Number"}
_ABOUT_PROMPTS = "Write {name} where a parameter's value goes."
_ABOUT_SCRIPTS = "Each parameter is a variable. Its calls still ask, and no model is used."


class _ParameterField(Field[Parameter]):
    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._original = parameter
        self._default_text = "" if parameter.default is None else str(parameter.default)
        self._name = line_edit("Parameter name", parameter.name, "Name")
        self._type = Choice("Parameter type")
        for value, title in _TYPES.items():
            self._type.addItem(title, value)
        self._type.setCurrentIndex(self._type.findData(parameter.type))
        self._default = line_edit("Parameter default", self._default_text, "No default")
        self.setLayout(down(evenly(self._name, self._type, self._default)))
        self.setFocusProxy(self._name)
        self._name.textChanged.connect(self.changed)
        self._type.currentIndexChanged.connect(self.changed)
        self._default.textChanged.connect(self.changed)

    def value(self) -> Parameter:
        name, kind, text = self._name.text().strip(), self._type.currentData(), self._default.text()
        if (kind, text) == (self._original.type, self._default_text):  # its default may be the empty text
            return Parameter(name, kind, self._original.default)
        try:
            return Parameter(name, kind, Parameter(name, kind).read(text) if text else None)
        except ValueError as error:
            raise SaysoError(f"The default of {error}.") from None


class RecipeForm(Form[Recipe]):
    def __init__(self, theme: Theme, recipe: Recipe, *, scrolls: bool) -> None:
        super().__init__()
        self._is_script = bool(recipe.script.strip())
        kind, about = ("Script", _ABOUT_SCRIPTS) if self._is_script else ("Prompt", _ABOUT_PROMPTS)
        self._name = line_edit("Name", recipe.name, "weekly-report")
        self._description = line_edit("Description", recipe.description)
        self._body = Prose(
            theme, kind, recipe.script if self._is_script else recipe.prompt, code=self._is_script
        )
        self._parameters = Rows("a parameter", _ParameterField, recipe.parameters, Parameter(""))
        self._usage = Label(look="small", wrap=True)
        parts = (
            titled("Name", self._name),
            titled("Description", self._description),
            titled(kind, self._body, about),
            titled("Parameters", self._parameters),
            self._usage,
        )
        padded = down(*parts, STRETCH, gap=14, pad=(18, 16, 18, 16) if scrolls else (0, 0, 0, 0))
        self.setLayout(down(scrolled(padded)) if scrolls else padded)
        self.setFocusProxy(self._name)
        self.follow_controls()
        self.changed.connect(self._show_usage)
        self._show_usage()

    def value(self) -> Recipe:
        if not (body := self._body.value()).strip():
            raise SaysoError(f"The {'script' if self._is_script else 'prompt'} is empty.")
        prompt, script = ("", body) if self._is_script else (body, "")
        name = self._name.text().strip().removeprefix("/")
        return Recipe(name, self._description.text(), prompt, script, self._parameters.value())

    def checked(self) -> Recipe:
        recipe = self.value()
        try:
            msgspec.convert({"name": recipe.name, "prompt": "-"}, Recipe)
        except msgspec.ValidationError:
            raise SaysoError(
                "Give it a name of up to 60 letters, digits and hyphens, with no spaces."
            ) from None
        names = [parameter.name for parameter in recipe.parameters]
        for name in names:
            if not re.fullmatch(r"[A-Za-z_]\w*", name) or (recipe.script and keyword.iskeyword(name)):
                raise SaysoError(
                    f"“{shorten(name, 40)}” cannot name a parameter. Use a word such as due_date."
                )
            if names.count(name) > 1:
                raise SaysoError(f"Two parameters are called {name}.")
            if recipe.prompt and f"{{{name}}}" not in recipe.prompt:
                raise SaysoError(f"The prompt does not use {name}. Write {{{name}}} where its value goes.")
            if recipe.script and not re.search(rf"\b{name}\b", recipe.script):
                raise SaysoError(f"The script does not use {name}. Put it in place of the value that varies.")
        return recipe

    def _show_usage(self) -> None:
        try:
            recipe = self.value()
        except SaysoError:
            return
        usage = f"Run it by sending /{recipe.name} {recipe.usage}" if recipe.name else ""
        named = dict.fromkeys(re.findall(r"\{([A-Za-z_]\w*)\}", recipe.prompt))
        if unused := [x for x in named if all(x != known.name for known in recipe.parameters)]:
            usage += f"\nSent as written, since no parameter has that name: {{{'}, {'.join(unused)}}}"
        self._usage.setText(usage.strip())
