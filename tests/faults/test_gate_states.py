"""Any order of the user's commands, against a plain model of what may have happened to the files."""

import asyncio
import itertools
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sayso.agent.branches import BranchPoint
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.settings.rules import Rule
from tests.faults.size import sized
from tests.support.chat import Chat, eventually
from tests.support.model import calls, say

NAMES = ["a", "b", "c"]
names, picks = st.sampled_from(NAMES), st.integers(0, 5)
wishes = st.lists(st.tuples(names, st.integers(0, 3)), min_size=1, max_size=3)
with_a_card = precondition(lambda self: self.chat.conversation.open_approvals)


def obey(request):
    """The user's message lists the calls to make."""
    for message in itertools.takewhile(lambda x: x["role"] == "user", reversed(request["messages"])):
        if "DO" in message["content"]:
            return calls(*json.loads(message["content"].split("DO")[1]))
    return say("Done.")


def pick(items, number):
    return list(items)[number % len(items)]


class Gatekeeping(RuleBasedStateMachine):
    def __init__(self, model, parent):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=parent)).resolve()
        os.environ["SAYSO_HOME"] = str(self.folder / "home")
        (workspace := self.folder / "workspace").mkdir()
        self.workspace, self.runner = workspace, asyncio.Runner()
        self.contents = (f"text {number}" for number in itertools.count())
        self.files = dict.fromkeys(NAMES)  # what must be on the disk; None: nothing
        self.rules = {}  # name → action
        self.shown = {}  # call → the path on its latest card, and the content that the card was made for
        self.approved = {}  # call → the arguments that the user agreed to
        self.closed = set()  # calls that must never run, or never again
        self.writes = {}  # call → (path, before, after), until it is undone
        self.news, self.sessions = [], []
        self.chat = Chat(model, workspace)
        self.watch(self.chat.session)
        self.edit_outside("a", exists=True)

    def teardown(self):
        self.runner.run(self.chat.engine.close())
        self.runner.close()
        shutil.rmtree(self.folder)

    def watch(self, session):
        self.sessions.append(session)
        session.subscribe(lambda event: self.news.append((session.conversation, event)))
        self.chat.use(session)

    def do(self, command, *arguments):
        """Give a command, let every run go as far as it can, and judge what happened."""

        async def to_rest():
            if asyncio.iscoroutine(outcome := command(*arguments)):
                await outcome
            await asyncio.sleep(0.002)
            await eventually(lambda: all(not x._drive or x._drive._waits.idle for x in self.sessions), 120)

        self.runner.run(to_rest())
        while self.news:
            self.judge(*self.news.pop(0))

    def judge(self, conversation, event):
        if isinstance(event, ev.RunFinished):
            assert event.status != "failed", event.text
        elif isinstance(event, ev.ApprovalRequested):
            path = (event.arguments or json.loads(conversation.calls[event.call].requested.arguments))["path"]
            self.shown[event.call] = (path, self.files[path])
            self.approved.pop(event.call, None)
        elif isinstance(event, ev.CallFinished):
            assert event.status in ("ok", "error", "denied", "rejected", "cancelled"), event
            if event.status == "ok":
                self.judge_write(event.call, conversation.calls[event.call].arguments)
            self.closed.add(event.call)

    def judge_write(self, call, arguments):
        path = arguments["path"]
        assert call not in self.closed
        assert self.rules.get(path) != "deny"
        if call in self.shown:
            shown_path, shown_content = self.shown[call]
            assert self.approved.get(call) == arguments
            assert self.files[shown_path] == shown_content, "the card was stale"
            assert path == shown_path or self.files[path] is None, "it overwrote what no card showed"
        else:
            assert self.rules.get(path) == "allow"
        self.writes[call] = (path, self.files[path], arguments.get("content"))
        self.files[path] = arguments.get("content")

    def close_open_calls(self):
        self.closed.update(call.id for call in self.chat.calls)

    @initialize(wishes=wishes)
    def begin(self, wishes):
        self.ask(wishes)

    @precondition(lambda self: not self.chat.session.running)
    @rule(wishes=wishes)
    def ask(self, wishes):
        requested = [
            ("write_file", {"path": name, "content": next(self.contents)})
            if writes
            else ("delete_file", {"path": name})
            for name, writes in wishes
        ]
        self.close_open_calls()
        self.do(self.chat.send, f"DO{json.dumps(requested)}DO")

    @with_a_card
    @rule(number=picks, changed_meanwhile=st.booleans())
    def approve(self, number, changed_meanwhile):
        call = pick(self.chat.conversation.open_approvals.values(), number)
        path, content = self.shown[call.id]
        if changed_meanwhile:
            self.edit_outside(path, exists=True)
        is_alone = self.chat.statuses.count(None) == 1
        must_run = is_alone and self.files[path] == content and self.rules.get(path) != "deny"
        self.approved[call.id] = call.arguments
        self.do(self.chat.session.approve, call.id)
        assert not must_run or call.finished.status == "ok"

    @with_a_card
    @rule(number=picks, path=st.none() | names, approving=st.booleans())
    def edit(self, number, path, approving):
        call = pick(self.chat.conversation.open_approvals.values(), number)
        edited = call.arguments | {"path": path or call.arguments["path"]}
        if call.tool == "write_file":
            edited["content"] = next(self.contents)
        if approving:
            self.approved[call.id] = edited
        self.do(self.chat.session.approve if approving else self.chat.session.revise, call.id, edited)

    @with_a_card
    @rule(number=picks)
    def reject(self, number):
        self.closed.add(call := pick(self.chat.conversation.open_approvals, number))
        self.do(self.chat.session.reject, call)

    @precondition(lambda self: any(self.chat.statuses))
    @rule(number=picks)
    def approve_too_late(self, number):
        with pytest.raises(SaysoError, match="not waiting"):
            self.chat.session.approve(pick([call.id for call in self.chat.calls if call.finished], number))

    @with_a_card
    @rule(approving_first=st.booleans())
    def stop(self, approving_first):
        def stop():
            if approving_first:
                self.chat.session.approve(pick(self.chat.conversation.open_approvals, 0))
            self.chat.session.stop()

        self.close_open_calls()
        self.do(stop)
        assert all(self.chat.statuses)

    @precondition(lambda self: any(call.can_undo for call in self.chat.calls))
    @rule(number=picks, whole_run=st.booleans())
    def undo(self, number, whole_run):
        call = pick([call for call in self.chat.calls if call.can_undo], number)
        chosen = [x for x in call.step.run.calls if x.can_undo] if whole_run else [call]
        expected, clean = dict(self.files), True
        for each in sorted(chosen, key=lambda x: -x.finished.seq):
            path, before, after = self.writes[each.id]
            clean &= expected[path] == after
            expected[path] = before
        with suppress(SaysoError):
            self.do(self.chat.session.undo, [each.id for each in chosen])
        undone = [each.undone for each in chosen]
        assert all(undone) if clean else not any(undone) or (all(undone) and expected == self.files)
        if clean:
            self.files = expected

    @precondition(lambda self: self.chat.conversation.runs)
    @rule(number=picks)
    def restart(self, number):
        cards = {x.conversation.id: set(x.conversation.open_approvals) for x in self.sessions}
        self.do(self.chat.restart)
        self.sessions.clear()
        for conversation, waiting in cards.items():
            self.watch(self.chat.engine.conversations.open(conversation))
            assert set(self.chat.conversation.open_approvals) == waiting
        self.chat.use(pick(self.sessions, number))

    @precondition(lambda self: self.chat.conversation.steps)
    @rule(number=st.integers(0, 20))
    def branch(self, number):
        origin, conversations = self.chat.conversation, self.chat.engine.conversations
        point = BranchPoint(pick(origin.nodes, number))
        with suppress(SaysoError):  # at a call that has no result yet
            self.do(lambda: self.watch(conversations.branch(origin.id, point)))
            assert not any(call.can_undo for call in self.chat.calls if call.id in origin.calls)

    @rule(name=names, exists=st.booleans())
    def edit_outside(self, name, exists):
        self.files[name] = next(self.contents) if exists else None
        (self.workspace / name).unlink(missing_ok=True)
        if exists:
            (self.workspace / name).write_text(self.files[name])

    @rule(name=names, action=st.sampled_from(["allow", "ask", "deny"]))
    def change_a_rule(self, name, action):
        self.rules[name] = action
        tools = ("write_file", "delete_file")
        rules = (Rule(action, tool, path=path) for path, action in self.rules.items() for tool in tools)
        self.chat.settings.update(rules=tuple(rules))

    @invariant()
    def the_disk_is_as_the_model_says(self):
        found = {path.name: path.read_text() for path in self.workspace.iterdir()}
        assert found == {name: content for name, content in self.files.items() if content}

    @invariant()
    def no_call_has_two_results(self):
        assert all(sum(isinstance(x, ev.CallFinished) for x in call.history) <= 1 for call in self.chat.calls)


@pytest.mark.timeout(3600)
def test_the_gate_in_any_order_of_commands(model, tmp_path):
    model.replies = itertools.repeat(obey)
    size = settings(
        max_examples=sized(10, 80),
        stateful_step_count=40,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking would take many minutes
    )
    run_state_machine_as_test(lambda: Gatekeeping(model, tmp_path), settings=size)
