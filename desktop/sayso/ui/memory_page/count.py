"""The number of proposals, for the sidebar. It needs none of the page."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from sayso.knowledge.memory.memories import Memories
from sayso.ui.bridge import Jobs
from sayso.ui.page_parts import Refresher


def follow_proposals(window: QWidget, memories: Memories, jobs: Jobs, show: Callable[[int], object]) -> None:
    async def count() -> None:
        show(sum(memory.status == "proposed" for memory in await memories.all()))

    refresher = Refresher(window, jobs, count)
    memories.subscribe(refresher.request)
    refresher.request()
