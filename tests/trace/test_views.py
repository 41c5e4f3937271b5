import time
from datetime import date, timedelta

from msgspec.structs import replace

from sayso.agent.attachments import Enclosure
from sayso.agent.branches import BranchPoint
from sayso.cli.trace_text import trace_lines
from sayso.journal import tables
from sayso.journal.store import Store
from sayso.knowledge.memory.memories import new_memory
from sayso.trace.compare import compare
from sayso.trace.seen import what_it_saw
from sayso.trace.spans import run_spans, tokens_by_source
from sayso.trace.usage import Ledger
from tests.support.model import Stream, call, calls, say


async def test_a_sub_agents_steps_nest_under_its_delegation(chat, model, workspace):
    (workspace / "a.txt").write_text("seven")
    model.script(call("delegate", task="Read a.txt", assistant="Researcher"), call("read_file", path="a.txt"))
    model.script(say("Seven."), say("It is seven."))
    await chat.ask()

    assert [(span.depth, span.label) for span in run_spans(chat.conversation.last_run)] == [
        (0, "Step 1 · model"),
        (1, "delegate"),
        (2, "Step 2 · Researcher"),
        (3, "read_file"),
        (2, "Step 3 · Researcher"),
        (0, "Step 4 · model"),
    ]
    assert "    > Read a.txt" in [*trace_lines(chat.conversation)]
    seen = what_it_saw(chat.conversation.steps[3])
    assert seen.previous.number == 1
    assert [part.text for part in seen.by_source["results"]] == ["Seven."]


async def test_what_it_saw_is_split_by_source_and_shows_what_is_new(chat, model, workspace, home):
    (skill := home / "skills" / "haiku").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: haiku\ndescription: Poems.\n---\nUse three lines.\n\nRhyme.")
    (workspace / "a.txt").write_text("seven")
    await chat.engine.memories.keep(new_memory("The user likes poems about autumn."))
    model.script(call("read_file", path="a.txt"), say("Done."))
    await chat.ask("/haiku poems about autumn")

    first, second = chat.conversation.steps
    groups = what_it_saw(second).by_source
    assert list(groups) == ["instructions", "tools", "skills", "memories", "results", "conversation"]
    assert groups["instructions"][0].text == model.requests[1]["messages"][0]["content"]
    assert [x.label for x in groups["tools"]] == [x["function"]["name"] for x in model.requests[1]["tools"]]
    assert "Use three lines.\n\nRhyme." in groups["skills"][0].text
    assert "The user likes" in groups["memories"][0].text
    assert groups["conversation"][0].text == "/haiku poems about autumn"
    assert sum(part.tokens for part in groups["memories"]) == tokens_by_source(second)["memories"]

    seen = what_it_saw(second)
    assert [part.label for part in seen.parts if part.new] == ["Call of read_file", "Result of read_file"]
    assert seen.extends and seen.change.startswith("Since step 1: 2 parts added")
    assert what_it_saw(first).change == ""


async def test_a_responses_request_with_an_image_is_taken_apart_too(chat, model):
    def respond(*output):
        done = (
            {"type": "response.output_item.done", "output_index": n, "item": x} for n, x in enumerate(output)
        )
        return Stream([*done, {"type": "response.completed", "response": {"output": output}}])

    thought = {"type": "reasoning", "summary": [], "encrypted_content": "opaque"}
    asked = {"type": "function_call", "call_id": "c1", "name": "current_time", "arguments": "{}"}
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]}
    model.script(respond(thought, said, asked), respond(said))
    chat.session.send(
        "When?", replace(chat.options, api="responses"), [Enclosure("a.png", b"png", "image/png")]
    )
    await chat.ending()

    parts = [x for x in what_it_saw(chat.conversation.steps[1]).parts if x.source != "tools"]
    labels = ["Instructions", "User", "Thought", "Model", "Call of current_time", "Result of current_time"]
    assert [part.label for part in parts] == labels
    assert (parts[1].text, parts[1].images, parts[3].text) == ("When?", 1, "Looking.")


async def test_a_compaction_shows_as_a_span_and_as_dropped_parts(chat, model, workspace):
    def reply(request):
        if "tools" not in request:
            return say("I read some files.")
        number = len(chat.conversation.steps)
        (workspace / f"{number}.txt").write_text(f"words {number} " * 300)
        done = any(aside.purpose for aside in chat.conversation.last_run.asides)
        return say("Done.") if done else calls(("read_file", {"path": f"{number}.txt"}), text="Hm. " * 300)

    model.script(*[reply] * 40)
    await chat.ask(context_tokens=4000)

    run = chat.conversation.last_run
    assert [span.kind for span in run_spans(run)][-3:] == ["aside", "compaction", "model"]
    seen = what_it_saw(run.steps[-1])
    assert "I read some files." in seen.by_source["summary"][0].text
    assert seen.dropped and not seen.extends


async def test_a_branch_lines_up_with_its_origin_from_the_changed_result(chat, model, workspace):
    (workspace / "a.txt").write_text("seven")
    model.script(call("list_files", path="."), call("read_file", path="a.txt"), say("Seven."))
    await chat.ask()
    origin = chat.conversation
    model.script(call("current_time"), say("Eight."))
    chat.use(chat.engine.conversations.branch(origin.id, BranchPoint(chat.calls[1].seq, "eight")))
    await chat.ending()

    both = compare(origin, chat.conversation)
    assert [moment.title for moment in both.shared] == ["You", "list_files"]
    assert [(x.left and x.left.title, x.right.title, x.differs) for x in both.rows] == [
        ("read_file", "read_file", True),
        (None, "current_time", True),
        ("scripted", "scripted", True),
    ]
    assert (both.left.steps, both.left.tokens, both.right.steps, both.right.tokens) == (1, 120, 2, 240)
    assert both.left.cost is None


async def test_usage_counts_a_branchs_copies_once_and_keeps_an_unknown_price_unknown(chat, model, home):
    model.script(call("read_file", path="missing.txt"), say("No."), say("Still no."))
    await chat.ask()
    chat.use(
        chat.engine.conversations.branch(chat.conversation.id, BranchPoint(chat.conversation.steps[1].seq))
    )
    await chat.ending()
    store = Store(home)
    earlier = {"conversation": chat.conversation.id, "at": time.time() - 10 * 86_400, "kind": "model"}
    earlier |= {
        "name": "priced",
        "input": 7,
        "output": 1,
        "cached": 5,
        "cost": 0.5,
        "seconds": 2,
        "failed": False,
    }
    with store.transaction() as connection:
        connection.execute(tables.spending.insert(), earlier)

    week, ever = await Ledger(store).spending(7), await Ledger(store).spending(None)
    store.close()
    assert (week.total.requests, week.total.tokens, week.total.cost) == (3, 360, None)
    assert [*week.by_day] == [date.today() - timedelta(n) for n in range(6, -1, -1)]
    assert (week.by_tool["read_file"].calls, week.by_tool["read_file"].failed) == (1, 1)
    assert {name: total.cost for name, total in ever.by_model.items()} == {"scripted": None, "priced": 0.5}
    assert (next(iter(ever.by_day.values())).cached, ever.total.known_cost) == (5, 0.5)
