"""Saving a message or a script from a conversation as a recipe."""

from PySide6.QtWidgets import QWidget

from sayso.settings.recipe import Recipe
from sayso.settings.shelf import Shelf
from sayso.ui.assistants_page.recipe_form import RecipeForm
from sayso.ui.assistants_page.section import require_free
from sayso.ui.form_dialog import FormDialog
from sayso.ui.theme import Theme


def save_as_recipe(
    parent: QWidget, theme: Theme, recipes: Shelf[Recipe], *, prompt: str = "", script: str = ""
) -> None:
    """A blank one, as from a message that is only an attachment, opens nothing."""
    if (prompt + script).strip():
        _RecipeDialog(parent, theme, recipes, Recipe("", prompt=prompt, script=script)).open()


class _RecipeDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, recipes: Shelf[Recipe], recipe: Recipe) -> None:
        super().__init__(parent, "Save as recipe", "Save recipe")
        self._recipes = recipes
        self._form = RecipeForm(theme, recipe, scrolls=False)
        self.add(self._form)
        self._form.setFocus()

    async def submit(self) -> None:
        recipe = self._form.checked()
        require_free(self._recipes, recipe.name)
        self._recipes.save(recipe)
