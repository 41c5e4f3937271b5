"""What a transcript needs from the rest of Sayso. Without a part, it leaves out the actions that use it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sayso.agent.branches import BranchPoint
    from sayso.journal.values import RunOptions
    from sayso.knowledge.documents import Documents
    from sayso.settings.recipe import Recipe
    from sayso.settings.shelf import Shelf
    from sayso.tools.sql.shelf import Shelf as DatabaseShelf


@dataclass(frozen=True)
class Outlets:
    # Branches the conversation with this id and shows the copy. Raises SaysoError.
    branch: Callable[[str, BranchPoint, RunOptions], object] | None = None
    show_memory: Callable[[str], object] | None = None
    documents: Documents | None = None
    recipes: Shelf[Recipe] | None = None
    databases: DatabaseShelf | None = None
