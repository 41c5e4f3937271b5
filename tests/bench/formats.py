"""Large documents through read_file and edit_spreadsheet."""

import asyncio
import gc
import random
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from sayso.tools.spreadsheet.tool import EditSpreadsheet
from tests.bench.figure import Figure
from tests.support.documents import make_docx, make_pdf, make_xlsx
from tests.tools.files.support import Desk

WORDS = ["rent", "is", "due", "on", "the", "first", "working", "day", "unless", "agreed", "otherwise"]


async def timed(name, work):
    """Its processor time, and the longest that the event loop had to wait meanwhile."""
    task = asyncio.ensure_future(work)
    began, stall = time.process_time(), 0
    while not task.done():
        tick = time.process_time()
        await asyncio.sleep(0.001)
        stall = max(stall, time.process_time() - tick)
    task.result()
    return [
        Figure(name, (time.process_time() - began) * 1000, "ms"),
        Figure("  longest stall of the loop", stall * 1000, "ms"),
    ]


async def figures(desk):
    chance = random.Random(1)

    def line():
        return " ".join(chance.choices(WORDS, k=14))

    make_pdf(desk.workspace / "a.pdf", *("\n".join(line() for _ in range(45)) for _ in range(500)))
    make_docx(desk.workspace / "a.docx", *(line() for _ in range(5000)))
    found = await timed("read_file, PDF of 500 pages", desk.call("read_file", path="a.pdf"))
    found += await timed("read_file, its next page", desk.call("read_file", path="a.pdf", start_line=15_000))
    found += await timed("read_file, Word, 5,000 paragraphs", desk.call("read_file", path="a.docx"))
    for size in (1000, 100_000):
        rows = [
            [n, chance.choice(WORDS), date(2026, 1, 1) + timedelta(n % 900), chance.random(), f"=A{n}*D{n}"]
            for n in range(1, size + 1)
        ]
        make_xlsx(desk.workspace / "a.xlsx", {"Orders": rows})
        del rows
        gc.collect()  # or the cells that made the file would be collected while a tool is timed
        found += await timed(f"read_file, {size:,} rows of 5 cells", desk.call("read_file", path="a.xlsx"))
        edit = desk.plan("edit_spreadsheet", path="a.xlsx", sheets=[{"name": "Orders", "cells": {"A5": 0}}])
        found += await timed(f"edit_spreadsheet preview, {size:,} rows", edit)
    return found


def measure():
    with tempfile.TemporaryDirectory() as name:
        desk = Desk(Path(name).resolve(), Path(name, "blobs"))
        desk.tools["edit_spreadsheet"] = EditSpreadsheet()
        return asyncio.run(figures(desk))
