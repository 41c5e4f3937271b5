from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from sayso.ui.questions import QuestionDialog
from tests.support.model import call, calls, say


def test_questions_queue_and_take_a_choice_or_free_text(sayso, model):
    asks = [
        ("ask_user", {"question": f"<b>{what}?</b>", "choices": ["Red", "Blue"]}) for what in ("Hat", "Coat")
    ]
    model.script(calls(*asks), say("Noted."))
    sayso.send("Dress me")
    sayso.see("<b>Coat?</b>")
    assert len(sayso.until(lambda: sayso.widgets(QuestionDialog))) == 1
    sayso.click("Answer")
    sayso.see("This is needed.")
    sayso.click("Blue")
    sayso.click("Answer")
    sayso.see("Asked “<b>Hat?</b>”")
    sayso.click("Red")
    sayso.fill("Answer", "Green")
    sayso.click("Answer")
    sayso.see("Noted.")
    assert model.results() == ["The user answered: Blue", "The user answered: Green"]


def test_typing_does_not_answer_and_a_closed_dialog_reopens_with_its_text(sayso, model):
    model.script(call("ask_user", question="Which day?"), say("Fine."))
    sayso.send("Book it")
    sayso.ready_button("Answer")
    (dialog,) = sayso.widgets(QuestionDialog)
    for target in (sayso.find("Message"), dialog.focusWidget()):  # the system may activate either window
        QTest.keyClicks(target, "and also ")
        QTest.keyClick(target, Qt.Key.Key_Return)
    sayso.see("and also")
    assert dialog.isVisible()

    assert sayso.fill("Answer", "Friday")
    sayso.click("Later")
    assert not dialog.isVisible()
    sayso.click("Answer…")
    sayso.click("Answer")
    sayso.see("Fine.")
    assert model.results() == ["The user answered: Friday"]


def test_a_question_comes_back_after_a_restart_and_goes_with_stop(start, model):
    model.script(call("ask_user", question="Which day?"))
    first = start()
    first.send("Book it")
    first.find("Decline")
    first.close()

    second = start()
    second.open("Book it")
    second.find("Decline")
    second.click("Stop")
    second.see("Stopped")
    assert not second.widgets(QuestionDialog)
