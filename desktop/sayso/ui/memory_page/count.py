"""The number of proposals, for the sidebar. It needs none of the page."""

import asyncio
from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from sayso.knowledge.memory.memories import Memories
from sayso.ui.bridge import Jobs
from sayso.ui.page_parts import Refresher


def follow_proposals(window: QWidget, memories: Memories, jobs: Jobs, show: Callable[[int], object]) -> None:
    async def count() -> None:
        show(await asyncio.to_thread(memories.table.count_proposed))

    refresher = Refresher(window, jobs, count)
    memories.subscribe(refresher.request)
    refresher.request()
