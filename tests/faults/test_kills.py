"""kill -9 at random moments of runs that write files, SQLite rows, through commands and through MCP.

Every write leaves a mark of its own and is not idempotent, so a repeated one shows twice.
"""

import itertools
import json
import os
import random
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest

from sayso.journal.log import Log
from sayso.journal.requests import rebuild_request
from sayso.journal.store import Store
from tests.faults.lives import Life
from tests.faults.size import sized
from tests.support.model import calls, history_problem, say
from tests.support.sandbox import path_with_bubblewrap

KILLS_EACH = 10
KINDS = ("edit", "create", "move", "row", "command", "mcp")
BARE = Path(__file__).parents[1] / "tools" / "mcp" / "bare.py"


def write_leaving(mark, kind):
    command = f"echo {mark} >> log.txt; mkdir -p out/{mark}; seq 9 | split -l1 - out/{mark}/"
    return {
        "edit": ("edit_file", {"path": "ledger.txt", "old": "END", "new": f"{mark}\nEND"}),
        "create": ("write_file", {"path": f"new/{mark}/note.txt", "content": f"{mark}\n"}),
        "move": ("move_file", {"path": f"old/{mark}", "to": f"moved/{mark}"}),
        "row": ("sql_execute", {"database": "shop", "sql": f"INSERT INTO marks (mark) VALUES ('{mark}')"}),
        "command": ("run_command", {"command": command}),
        "mcp": (f"bare__{mark}", {}),
    }[kind]


class Story:
    """One conversation, its user, and all that the user has been told."""

    def __init__(self, seed, model, workspace, home):
        self.chance = chance = random.Random(seed)
        self.model, self.workspace, self.home = model, workspace, home
        kinds = chance.sample(KINDS * 2, 2 * len(KINDS))
        self.kinds = {f"mark{number:02}": kind for number, kind in enumerate(kinds)}
        self.writes = {mark: write_leaving(mark, kind) for mark, kind in self.kinds.items()}
        self.rejected = set(chance.sample(sorted(self.kinds), 2))
        self.approved = set()
        self.results = {}
        self.cards = set()
        self.conversation = None
        self.kills = Counter()
        self.database, self.plan = workspace.parent / "shop.db", workspace.parent / "plan.json"
        self.flags = self._set_up()
        self.start = self.state()

    def _set_up(self):
        (self.workspace / "old").mkdir()
        for mark in self.kinds:
            (self.workspace / "old" / mark).write_text(mark)
        (self.workspace / "ledger.txt").write_bytes(b"\xef\xbb\xbfEND\n" + b"padding\n" * 20_000)
        (self.workspace / "log.txt").touch(0o640)
        with closing(sqlite3.connect(self.database)) as database:
            database.execute(f"PRAGMA journal_mode={self.chance.choice(['delete', 'wal'])}")
            database.execute("CREATE TABLE marks (id INTEGER PRIMARY KEY, mark)")
        tools = [{"name": mark, "inputSchema": {"type": "object"}} for mark in self.kinds]
        self.plan.write_text(json.dumps({"pages": [tools]}))
        self.plan.with_suffix(".calls").touch()
        server = {"command": sys.executable, "args": ["-IS", str(BARE), str(self.plan)]}
        (config := self.plan.with_name("mcp.json")).write_text(json.dumps({"mcpServers": {"bare": server}}))
        writes, steps = list(self.writes.values()), []
        while writes:
            size = self.chance.randint(1, 3)
            steps.append(calls(*writes[:size], text="Next."))
            del writes[:size]
        steps.append(say("Done."))
        self.model.replies = itertools.repeat(
            lambda request: steps[sum(x["role"] == "assistant" for x in request["messages"])]
        )
        return [
            *("--base-url", self.model.url, "--model", "scripted", "--workspace", self.workspace),
            *("--mcp-config", config, "--database", f"shop=sqlite:///{self.database}"),
        ]

    def live(self, fatal):
        """Run or resume, and if `fatal` kill it a moment after some event. True once it has answered."""
        begin = ("resume", self.conversation) if self.conversation else ("run", "Go", *self.flags)
        events_left = self.chance.choice([0, 1, 2, 2, 3, 3, 4, 5]) if fatal else float("inf")
        moment = 10 ** self.chance.uniform(-3.7, -1 if events_left else -0.3)
        # A write takes a few milliseconds, so half of the kills wait until the disk shows one.
        unwritten = self.version() if fatal and self.chance.random() < 0.5 else None
        if unwritten:
            events_left, moment = float("inf"), moment / 30
        with Life(*begin, "--json") as life:
            deadline = time.monotonic() + (120 if events_left else moment)
            while not life.over and time.monotonic() < deadline:
                if unwritten and self.version() != unwritten:
                    unwritten, events_left, deadline = None, 0, time.monotonic() + moment
                for event in life.read(0.0003 if unwritten else deadline - time.monotonic()):
                    self.hear(event)
                    if event["type"] == "approval_requested":
                        self.decide(life, event)
                    if event["type"] in ("run_started", "approval_requested", "tool_finished"):
                        events_left -= 1
                        deadline = time.monotonic() + moment if events_left == 0 else deadline
            assert life.over or events_left <= 0, f"it hangs: {life.printed}"
            if not life.over:
                life.process.kill()
            for event in life.finish():
                self.hear(event)
            return not self._was_killed(life, "run")

    def _was_killed(self, life, during):
        assert life.process.exitcode in (0, -signal.SIGKILL), life.printed
        assert "Traceback" not in life.printed, life.printed
        self.kills[during] += bool(life.process.exitcode)
        return bool(life.process.exitcode)

    def hear(self, event):
        assert event["type"] != "run_finished" or event["status"] == "answered", event
        if event["type"] == "run_started":
            self.conversation = event["conversation"]
        elif event["type"] in ("approval_requested", "tool_finished"):
            assert event["call"] not in self.results, f"it had its result already: {event}"
            if event["type"] == "tool_finished":
                self.results[event["call"]] = (event["status"], event["result"])
            else:
                self.cards.add(event["call"])

    def decide(self, life, card):
        mark = self.mark_of(card["tool"], card["arguments"])
        if mark not in self.rejected:
            self.approved.add(mark)
        life.send("reject" if mark in self.rejected else "approve", call=card["call"])

    def mark_of(self, tool, arguments):
        return next(mark for mark, write in self.writes.items() if write == (tool, arguments))

    def marks(self):
        """How often each write has happened."""
        folder = self.workspace
        files = [folder / "ledger.txt", folder / "log.txt", self.plan.with_suffix(".calls")]
        files += [*folder.glob("new/*/note.txt"), *folder.glob("moved/mark*")]
        words = [word for file in files for word in file.read_text("utf-8-sig").split()]
        return Counter(x for x in [*words, *(row[1] for row in self.rows())] if x in self.kinds)

    def rows(self):
        """Read from a copy, so that a transaction that the kill left open is Sayso's to deal with."""
        copy = self.database.with_name("copy.db")
        for suffix in ("", "-journal", "-wal", "-shm"):
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
            if suffix != "-shm" and (original := Path(f"{self.database}{suffix}")).exists():
                Path(f"{copy}{suffix}").write_bytes(original.read_bytes())
        with closing(sqlite3.connect(copy)) as database:
            return database.execute("SELECT * FROM marks").fetchall()

    def state(self):
        files = {x: (x.stat().st_mode, x.is_file() and x.read_bytes()) for x in self.workspace.rglob("*")}
        return files, self.rows()

    def version(self):
        """Changes as soon as a write begins, and is quick to take."""
        names = ["", "new", "moved", "out", "../plan.calls", "../shop.db", "../shop.db-journal"]
        found = []
        for name in [*names, "../shop.db-wal"]:
            with suppress(FileNotFoundError):
                info = os.stat(os.path.join(self.workspace, name))
                found += [info.st_mtime_ns] if info.st_size else []
        return found

    def journal(self):
        with closing(Store(self.home)) as store:
            return Log(store, self.conversation).conversation

    def check(self):
        marks = self.marks()
        assert all(times == 1 for times in marks.values()), f"a write was repeated: {marks}"
        assert set(marks) <= self.approved, "a write was not approved"
        if self.conversation is None:
            return
        stored = self.journal().calls
        assert all(stored[call].approval for call in self.cards), "a card was lost"
        for call, told in self.results.items():
            assert (stored[call].finished.status, stored[call].finished.result) == told
        for call in stored.values():
            happened = self.mark_of(call.tool, call.arguments) in marks
            assert not happened or (call.started and call.decided.decision == "approve"), call.history
            if call.finished and call.finished.status != "unknown":
                assert happened == (call.finished.status == "ok"), call.history
                assert call.finished.status in ("ok", "rejected", "cancelled"), call.finished

    def undo(self, fatal):
        """If `fatal`, kill it soon after it first changes something. True if it got to its end."""
        before = self.version()
        with Life("undo", self.conversation) as life:
            while fatal and not life.over and self.version() == before:
                life.read(0.0003)
            if fatal:
                time.sleep(10 ** self.chance.uniform(-4, -1.7))
                life.process.kill()
            life.finish()
            return not self._was_killed(life, "undo")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", range(sized(1, 110)))
def test_nothing_is_lost_repeated_or_unapproved(model, workspace, home, monkeypatch, seed):
    monkeypatch.setenv("PATH", path_with_bubblewrap())
    story = Story(seed, model, workspace, home)

    while not story.live(fatal=story.kills["run"] < KILLS_EACH):
        story.check()
    story.check()

    conversation = story.journal()
    assert len(conversation.calls) == len(story.writes)
    assert all(call.finished for call in conversation.calls.values())
    assert not any(history_problem(request["messages"]) for request in model.requests)
    assert rebuild_request(conversation.steps).body() == model.bodies[-1]

    while any(call.can_undo for call in story.journal().calls.values()):
        story.undo(fatal=story.kills["undo"] < 2)
    assert story.state() == story.start

    outcomes = Counter(
        f"{call.tool.partition('__')[0]} {call.finished.status}"
        for call in conversation.calls.values()
        if "interrupted" in call.finished.result
    )
    print("kills:", json.dumps(story.kills + outcomes), file=sys.stderr)
