from sayso.tools.formats import read_document
from tests.support.documents import make_xlsx
from tests.support.model import calls, say


async def test_an_edit_waits_shows_anew_when_the_file_changes_and_is_undone(chat, model, workspace):
    path = make_xlsx(workspace / "a.xlsx", {"Orders": [[1]]})
    edit = {"path": "a.xlsx", "sheets": [{"name": "Orders", "cells": {"A1": 5}}]}
    model.script(calls(("edit_spreadsheet", edit)), say("Done."))
    chat.send()
    card = await chat.card()
    assert card.approval.preview.text == "Orders!A1: 1 → 5"

    saved_meanwhile = make_xlsx(path, {"Orders": [[2]]}).read_bytes()
    chat.session.approve(card.id)
    card = await chat.card()
    assert card.approval.preview.text == "Orders!A1: 2 → 5"

    chat.session.approve(card.id)
    await chat.ending()
    assert read_document(path)[0].text == "row,A\n1,5"
    await chat.session.undo()
    assert path.read_bytes() == saved_meanwhile
