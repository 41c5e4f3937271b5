import pytest

from sayso.agent.attachments import Enclosure
from sayso.journal import events as ev
from sayso.journal.state import Conversation
from sayso.journal.values import Reference, RunOptions
from sayso.knowledge.citations import Citations
from sayso.knowledge.cited import open_citation
from tests.knowledge.documents.support import index
from tests.support.documents import make_pdf
from tests.support.model import call, say
from tests.support.site import Page, Site

GIVEN = [
    Reference("document", "rules.pdf, p. 2", "/club/rules.pdf", place={"label": "p. 2", "page": 2}),
    Reference("document", "2024/fees.md, Late; lost", "/club/2024/fees.md", place={"label": "Late; lost"}),
    Reference("row", "repairs, id 7", "club"),
]


def cited(answer, before=99):
    conversation = Conversation("c")
    conversation.apply(ev.RunStarted(seq=1, text="Hi", options=RunOptions()))
    conversation.apply(ev.NoteAdded(seq=2, parent=1, text="", author="sayso", references=tuple(GIVEN)))
    return [(answer[x.start : x.end], x.matched) for x in Citations(conversation, before).find(answer)]


@pytest.mark.parametrize(
    "citation",
    [
        "[rules.pdf, p. 2]",
        "[Rules.pdf,p.2]",
        "[Source: rules.pdf page 2]",
        "[rules.pdf, pp. 1–3]",
        "[rules.pdf]",
        "[club/rules.pdf, p. 2]",
        "【rules.pdf, p. 2】",
        "[rules.pdf, p. 2](rules.pdf)",
        "[2024/fees.md, Late; lost]",
        "[repairs, id 7]",
    ],
)
def test_a_citation_is_matched_as_models_write_it(citation):
    assert cited(f"So it is {citation}.") == [(citation, True)]


@pytest.mark.parametrize(
    "citation",
    [
        "[rules.pdf, p. 20]",
        "[other rules.pdf]",
        "[2025/fees.md]",
        "[repairs, id 70]",
        "[main.py, line 4]",
        "[https://example.com/a]",
    ],
)
def test_one_that_matches_nothing_is_marked(citation):
    assert cited(f"So it is {citation}.") == [(citation, False)]


@pytest.mark.parametrize(
    "text",
    [
        "- [x] done, [1], [sic], [1, 2, 3], [Node.js], [your name here], [*.pdf], [open notes.txt first]",
        'files["a.pdf"] and ["a.pdf", "b.pdf"] and sizes[data.csv]',
        "`[a.pdf]` and ``x ` [rules.pdf, p. 2]``",
        "```\n[a.pdf]\n```\n~~~py\n[rules.pdf]\n",
        "[a.pdf](https://example.com/a.pdf), ![rules.pdf](x.png), https://example.com, [a.pdf][1]",
        "[a.pdf]: https://example.com/a.pdf",
        "[" * 5_000 + "`" * 5_000 + "[a](" * 5_000,
    ],
    ids=lambda text: text[:20],
)
def test_ordinary_brackets_code_and_links_are_left_alone(text):
    assert cited(text) == []


def test_brackets_may_hold_several_and_later_passages_do_not_count():
    assert cited("[rules.pdf, p. 2; b.pdf, p. 1] [a.md, rules.pdf][repairs, id 7]") == [
        ("rules.pdf, p. 2", True),
        ("b.pdf, p. 1", False),
        ("a.md", False),
        ("rules.pdf", True),
        ("[repairs, id 7]", True),
    ]
    assert cited("[rules.pdf, p. 2]", before=2) == [("[rules.pdf, p. 2]", False)]


def highlighted(view):
    return view.text[slice(*view.highlight)]


async def opened(chat, answer):
    [citation] = Citations(chat.conversation).find(answer)
    return await open_citation(citation, chat.engine.documents, chat.session.log.blobs)


async def test_a_citation_opens_its_passage_and_tells_of_changes(chat, model, documents, shelf):
    filler = "Nothing of note is said here. " * 24
    text = f"{filler}\n\nDrills cost four pounds. {filler}\n\nSaws cost six pounds. {filler}"
    (shelf / "fees.txt").write_text(text)
    await index(documents, shelf)
    model.script(call("search_documents", query="cost"), say("Done."))
    await chat.ask()
    answer = "Drills are cheap. A saw costs six pounds. [fees.txt]"

    view = await opened(chat, answer)
    assert (view.text, view.notice) == (text, "")
    assert highlighted(view).startswith("Saws cost six")

    (shelf / "fees.txt").write_text(f"New.\n{text}")
    view = await opened(chat, answer)
    assert highlighted(view).startswith("Saws cost six") and "still in it" in view.notice

    (shelf / "fees.txt").write_text("Saws are free.")
    view = await opened(chat, answer)
    assert highlighted(view).startswith("Saws cost six") and "no longer has" in view.notice

    (shelf / "fees.txt").unlink()
    assert "deleted" in (await opened(chat, answer)).notice


async def test_files_of_one_name_are_told_apart(chat, model, documents, shelf):
    for year in ("2024", "2025"):
        (shelf / year).mkdir()
        make_pdf(shelf / year / "rules.pdf", "Welcome.", f"The deposit of {year}.")
    await index(documents, shelf)
    model.script(call("search_documents", query="deposit"), say("Done."))
    await chat.ask()

    view = await opened(chat, "It is due [2025/rules.pdf, p. 2].")

    assert (view.location, view.page) == (str(shelf / "2025/rules.pdf"), 2)
    assert highlighted(view) == "The deposit of 2025."


async def test_a_fetched_page_opens_at_the_sentence_closest_to_the_claim(chat, model):
    with Site() as site:
        url = f"{site.url}/tea"
        site.pages["/tea"] = Page("Tea is a drink. " * 3_000 + "Green tea wants water of 80 degrees. Enjoy.")
        model.script(call("fetch_url", url=url), say("Done."))
        await chat.ask(f"Read {url}")

    for citation in (f"[{url}]", f"([guide]({url}/#heat))", f"({url})"):
        view = await opened(chat, f"Tea is fine. Brew green tea at 80 degrees {citation}.")
        assert (view.location, highlighted(view)) == (url, "Green tea wants water of 80 degrees.")
    assert "matches nothing" in (await opened(chat, f"So [{url}s].")).notice


async def test_a_file_that_was_read_can_be_cited(chat, model, workspace):
    (workspace / "notes.txt").write_text("Rope is sold out. Nails arrive on Monday.\n")
    model.script(call("read_file", path="notes.txt"), say("Done."))
    await chat.ask()

    assert highlighted(await opened(chat, "The nails come Monday [notes.txt].")) == "Nails arrive on Monday."


async def test_an_attached_file_can_be_cited(chat, model):
    model.script(say("Done."))
    text = "[p. 1]\nThe rent is due monthly.\n[p. 2]\nThe break fee\nis £4,500. Pay it.\n"
    chat.session.send("What is the fee?", chat.options, [Enclosure("lease.pdf", text)])
    await chat.ending()

    view = await opened(chat, "Leaving costs a break fee [lease.pdf, p. 2].")

    assert (highlighted(view), view.notice) == (
        "The break fee\nis £4,500.",
        "This is the file as it was attached.",
    )
    assert "matches nothing" in (await opened(chat, "So it is [deed.pdf, p. 2].")).notice


async def test_lines_that_a_search_found_can_be_cited(chat, model, workspace):
    (workspace / "a.md").write_text("Rope is sold out.\nNails arrive on Monday.\nNails are dear.\n")
    (workspace / "b.md").write_text("Nails rust.\n")
    (workspace / "c.md").write_text("Glue dries.\n")
    model.script(call("search_files", pattern="Nails"), say("Done."))
    await chat.ask()

    view = await opened(chat, "The nails come on Monday [a.md, line 2].")

    assert (view.location, highlighted(view)) == (str(workspace / "a.md"), "2: Nails arrive on Monday.")
    assert [x.matched for x in Citations(chat.conversation).find("[b.md] [c.md]")] == [True, False]
