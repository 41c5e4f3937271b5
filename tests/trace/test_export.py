import json

import lxml.html
import pytest
from markdown_it import MarkdownIt

from sayso.errors import SaysoError
from sayso.settings.rules import Guardrails
from sayso.trace.export import export_trace
from sayso.trace.redaction import Redactor
from tests.support.model import call, calls, say

TOKEN = "ghp_" + "a1B2" * 9
HOSTILE = '</pre><script>alert(1)</script>\n```\n![x](http://a.test/x.png) <img src="//a.test">\u202e'


@pytest.fixture
def export(chat, tmp_path):
    async def export(name):
        redactor = Redactor(chat.settings, chat.engine.keys, chat.engine.assistants)
        await export_trace(chat.conversation, tmp_path / name, redactor)
        return (tmp_path / name).read_text(encoding="utf-8")

    return export


@pytest.mark.parametrize("name", ["t.json", "t.md", "t.HTML"])
async def test_no_secret_is_anywhere_in_an_export(chat, model, workspace, export, name):
    (workspace / ".env").write_text("DB=plainwordsonly\n")
    chat.engine.keys.hold(model.url, "the-providers-own-key")
    model.script(call("read_file", path=".env"))
    model.script(call("write_file", path="a.txt", content=f"x\n{TOKEN}\ncorrecthorse9 plainwordsonly"))
    model.script(say(f"Wrote {TOKEN}", thought="It is correcthorse9, ticket 4471."))
    chat.send(f"{'Save it. ' * 6}{TOKEN} and password: correcthorse9 and the-providers-own-key")
    chat.session.approve((await chat.card()).id)
    chat.session.reject((await chat.card()).id, f"Not {TOKEN}")
    await chat.ending()
    chat.settings.update(guardrails=Guardrails(mask=(r"ticket \d+",)))

    text = await export(name)
    for secret in ("ghp_", "correcthorse9", "plainwordsonly", "providers-own-key", "ticket 4471"):
        assert secret not in text
    assert "Create a.txt" in text and "[secret:" in text


async def test_a_pattern_also_masks_a_number_among_the_arguments(chat, model, export):
    model.script(call("pay", card=4111111111111111, note=f"x\n{TOKEN}"), say("No such tool."))
    await chat.ask()
    chat.settings.update(guardrails=Guardrails(mask=(r"\d{16}", "status")))
    for text in (await export("t.json"), await export("t.html")):
        assert "4111111111111111" not in text and TOKEN not in text


async def test_each_request_can_be_rebuilt_from_the_json(chat, model, export):
    model.script(call("list_files", path="."), say("Nothing."))
    await chat.ask()
    items, head = [], None
    for step, sent in zip(json.loads(await export("t.json"))["steps"], model.requests, strict=True):
        head = step["request"]["head"] or head
        items[step["request"]["keep"] :] = step["request"]["add"]
        assert head | {"messages": head["messages"] + items} == sent


@pytest.mark.parametrize("name", ["t.md", "t.html"])
async def test_outside_text_stays_text(chat, model, workspace, export, name):
    (workspace / "a.txt").write_text(HOSTILE, encoding="utf-8")
    reads = calls(("read_file", {"path": "a.txt"}), ("read_file", {"path": "`<img src=x>` [a](b)"}))
    model.script(reads, say(HOSTILE))
    await chat.ask(HOSTILE, model="<img src=m>")

    text = await export(name)
    page = lxml.html.document_fromstring(MarkdownIt().render(text) if name == "t.md" else text)
    assert not page.xpath("//script | //img | //a | //link | //*[@src or @href]")
    assert page.text_content().count(HOSTILE.replace("\u202e", "<U+202E>")) >= 2
    assert "\u202e" not in text


async def test_a_bad_destination_is_explained(chat, model, export):
    model.script(say("Hello."))
    await chat.ask()
    with pytest.raises(SaysoError, match=r"End it in \.html, \.md or \.json"):
        await export("t.pdf")
    with pytest.raises(SaysoError, match="cannot be written"):
        await export("no/such/t.md")
