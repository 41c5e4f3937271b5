import os

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from sayso.ui.transcript.results import Picture
from tests.support.model import call, calls, say
from tests.ui.transcript_parts import cells, clinic, save_to


def test_a_querys_table_sorts_exports_as_text_and_can_become_a_tool(start, model, tmp_path):
    model.script(call("sql_query", database="clinic", sql="SELECT client, slot FROM waitlist"), say("Here."))
    sayso = start(**clinic(tmp_path)[1])
    sayso.send("Who waits?")
    sayso.click("Queried clinic")
    table = sayso.find("Result table")
    table.setCurrentIndex(table.model().index(0, 1))
    table.setFocus()
    sayso.press(Qt.Key.Key_Space)
    assert cells(table) == [["Zoë", "empty"], ["<b>Al</b>", "9"], ["=1+1", "10"]]

    sayso.click("Export as CSV…")
    save_to(sayso, tmp_path / "rows.csv")
    exported = '\ufeff"client","slot"\r\n"Zoë",""\r\n"<b>Al</b>",9\r\n"\'=1+1",10\r\n'
    assert (tmp_path / "rows.csv").read_bytes().decode() == exported

    sayso.click("Save as tool…")
    (dialog,) = sayso.until(lambda: sayso.widgets(QDialog))
    assert any("FROM waitlist" in each.toPlainText() for each in dialog.findChildren(QPlainTextEdit))


def test_all_of_a_long_result_can_be_paged_and_saved_and_its_script_kept(sayso, model, tmp_path):
    model.script(call("run_python", code="print('€€€€€€€\\n' * 10_000 + 'END')"), say("Long."))
    sayso.send("Print a lot")
    sayso.see("Long.")
    sayso.click("Ran a script")
    sayso.until(lambda: sayso.theme.colors["string"] in sayso.find("Script").toHtml())
    text, seen = sayso.find("Result"), ""
    for page in (1, 2, 3):
        sayso.see(f"Page {page} of 3")
        sayso.until(lambda: not text.loading)
        seen += text.toPlainText()
        sayso.click("Next page")
    assert seen.replace("\n", "") == "€" * 70_000 + "END"
    sayso.click("Save: Result")
    save_to(sayso, tmp_path / "all.txt")
    assert (tmp_path / "all.txt").read_text("utf-8").count("€\n") == 10_000

    sayso.click("Save script as recipe")
    (dialog,) = sayso.until(lambda: sayso.widgets(QDialog))
    assert any("10_000" in each.toPlainText() for each in dialog.findChildren(QPlainTextEdit))


def test_an_image_in_a_result_is_shown_to_fit(sayso, model, workspace):
    image = QImage(1200, 600, QImage.Format.Format_RGB32)
    image.fill("teal")
    image.save(str(workspace / "p.png"))
    model.script(call("read_file", path="p.png"), say("Teal."))
    sayso.send("Look")
    sayso.see("Teal.")
    sayso.click(next(x.accessibleName() for x in sayso.widgets() if x.accessibleName().endswith("p.png")))
    (picture,) = sayso.widgets(Picture)
    sayso.until(lambda: picture.pixmap().size().toTuple() == (480, 240))


@pytest.mark.skipif(os.name == "nt", reason="it marks a file as executable")
def test_a_written_document_opens_and_nothing_that_could_run_does(sayso, model, workspace, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    writes = (("write_file", {"path": name, "content": "x"}) for name in ("a.md", "b.sh"))
    model.script(calls(*writes), say("Done."))
    sayso.send("Write")
    sayso.click("Approve")
    sayso.see("You approved")
    sayso.click("Approve")
    sayso.see("Done.")
    sayso.click("Created b.sh, You approved")
    assert sayso.find("Show in folder: b.sh")
    assert sayso.text().split("\n").count("Open") == 1

    sayso.click("Open: Created a.md")
    (workspace / "a.md").chmod(0o755)
    sayso.click("Open: Created a.md")
    sayso.see("could run as a program")
    assert opened == [QUrl.fromLocalFile(str(workspace / "a.md"))]
