import threading

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QInputMethodEvent
from PySide6.QtWidgets import QApplication

from sayso.ui.markdown.segments import MAX_CHARACTERS
from sayso.ui.markdown.view import SegmentView
from tests.support.model import Failure, Stream, call, chunk, ending, say


def paragraphs(first, last):
    return "".join(f"Paragraph {number} of the answer.\n\n" for number in range(first, last))


def test_thoughts_results_and_markdown_show_and_copy(sayso, model, workspace):
    (workspace / "a.txt").write_text("the content")
    code = "".join(f"def f{number}():\n    return '<b>'\n" for number in range(30))
    answer = f"| Name | Size |\n|---|--:|\n| List<String> | 1 |\n\n```python\n{code}```\n"
    model.script(call("read_file", path="a.txt"), say(answer, thought="A short thought."))
    sayso.window.resize(1000, 2000)
    sayso.send("Read it")
    sayso.see("Thought · A short thought.")
    sayso.see("List<String>")
    sayso.until(lambda: sayso.theme.colors["keyword"] in sayso.find("Code").toHtml())
    sayso.click("Copy answer")
    assert QApplication.clipboard().text() == answer
    sayso.click("Copy code")
    assert QApplication.clipboard().text() == code
    assert "the content" not in sayso.text()
    sayso.click("Read a.txt")
    sayso.see("the content")


def test_outside_text_loads_no_image_and_opens_no_link(sayso, model, workspace, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    picture = workspace / "p.png"
    QImage(9, 9, QImage.Format.Format_RGB32).save(str(picture))
    text = f'![a]({model.url}/secret) ![b]({picture}) <img src="{picture}"> <b>bold</b>'
    model.script(say(text))
    sayso.send(f'<img src="{picture}">')
    sayso.see("<b>bold</b>")
    sayso.find("Copy answer")
    assert all("<img" not in view.toHtml() for view in sayso.widgets(SegmentView))
    assert len(model.headers) == 1

    answer = sayso.find("Answer")
    answer.anchorClicked.emit(QUrl.fromLocalFile(str(picture)))
    answer.anchorClicked.emit(QUrl(f"{model.url}/secret"))
    sayso.see(f"Open this address?\n\n{model.url}/secret")
    assert opened == []
    sayso.click("Open")
    assert opened == [QUrl(f"{model.url}/secret")]


@pytest.mark.parametrize(
    "text",
    ["x" * 1_000_000, "```\n" + "line\n" * 2_000, "| a | b |\n" + "|---" * 100_000],
    ids=["line", "fence", "table"],
)
def test_a_runaway_answer_is_kept_and_only_a_screenful_is_built(start, model, text):
    model.script(Stream([chunk(content=text + "END"), threading.Event()]))
    first = start()
    first.send("Go on and on")
    first.see("END")
    first.close()

    second = start()
    second.open("Go on and on")
    second.see("END")
    assert len(second.text()) < 10 * MAX_CHARACTERS
    second.click("Copy answer")
    assert QApplication.clipboard().text() == text + "END"


def test_it_follows_the_end_only_while_the_user_is_there(sayso, model):
    more, last = threading.Event(), threading.Event()
    pieces = [chunk(content=paragraphs(n, n + 200)) for n in (0, 200, 400)]
    model.script(Stream([pieces[0], more, pieces[1], last, pieces[2], *ending("stop")]))
    sayso.send("Talk")
    sayso.see("Paragraph 199 ")
    bar = sayso.transcript.verticalScrollBar()
    bar.setValue(bar.value() - 300)
    reading, before = sayso.widgets(SegmentView)[0], bar.maximum()
    place = reading.mapToGlobal(reading.pos())
    more.set()
    sayso.until(lambda: bar.maximum() > before + 1000)
    assert reading.mapToGlobal(reading.pos()) == place
    assert "Paragraph 399 " not in sayso.text()

    bar.setValue(bar.maximum())
    last.set()
    sayso.see("Paragraph 599 ")


def test_a_reopened_conversation_scrolls_through_every_message_in_order(start, model):
    first = start()
    for number in range(12):
        model.script(call("current_time"), say(paragraphs(number * 30, number * 30 + 30)))
        first.send(f"Question {number}")
        first.see(f"Paragraph {number * 30 + 29} ")
        first.until(lambda: "Stop" not in first.text())
    first.close()

    second = start()
    second.open("Question 0")
    second.transcript.setFocus()
    seen = {}
    while "Paragraph 0 of the answer." not in seen:
        assert second.transcript.verticalScrollBar().value() > 0 or not seen
        second.press(Qt.Key.Key_PageUp if seen else Qt.Key.Key_End)
        seen |= dict.fromkeys(reversed([x for x in second.text().split("\n") if x.startswith("Paragraph")]))
    assert [*reversed(seen)] == paragraphs(0, 360).split("\n\n")[:-1]


def test_enter_that_confirms_an_input_method_candidate_sends_nothing(sayso, model):
    message = sayso.fill("Message", "today ")
    QApplication.sendEvent(message, QInputMethodEvent("にほん", []))
    sayso.press(Qt.Key.Key_Return)
    commit = QInputMethodEvent()
    commit.setCommitString("日本")
    QApplication.sendEvent(message, commit)
    sayso.press(Qt.Key.Key_Return)
    sayso.press(Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    assert message.toPlainText() == "today 日本\n"
    assert sayso.listed() == []


def test_a_retry_shows_and_a_failure_offers_retry_and_the_fix(sayso, model):
    model.script(Failure(503, headers={"Retry-After": "0"}), Failure(401), say("Back again."))
    sayso.send("Hello")
    sayso.see("Trying again")
    sayso.see("did not accept the API key")
    sayso.click("Change the key")
    assert sayso.find("Address").text() == model.url
    sayso.click("Back to the conversation")
    sayso.click("Retry")
    sayso.see("Back again.")
    assert "The run failed" not in sayso.text()


def test_a_limit_shows_its_summary_and_continues(start, model):
    model.script(call("current_time"), say("It is late."))
    sayso = start(max_steps=1)
    sayso.send("What time is it?")
    sayso.see("Left to do")
    sayso.see("Step 1 of 1 · 120 tokens · cost unknown")
    sayso.click("Continue")
    sayso.see("It is late.")


def test_a_note_reaches_the_next_step_and_stop_keeps_the_partial_answer(sayso, model):
    go, first = threading.Event(), call("current_time")
    first.parts.insert(0, go)
    model.script(first, Stream([chunk(content="Half an ans"), threading.Event()]))
    sayso.send("Begin")
    sayso.see("Waiting for the model")
    sayso.send("And be brief")
    go.set()
    sayso.see("Half an ans")
    assert model.requests[1]["messages"][-1] == {"role": "user", "content": "And be brief"}
    sayso.click("Stop")
    sayso.see("Stopped")
    assert "Half an ans" in sayso.text()
