"""Runs the real `sayso` command in a process of its own."""

import json
import subprocess
import sys

SAYSO = [sys.executable, "-m", "sayso"]


def sayso(*arguments, input="", **keywords):
    command = [*SAYSO, *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, encoding="utf-8", timeout=90, **keywords)


def events_in(output):
    return [json.loads(line) for line in output.splitlines()]


class JsonRun:
    """`sayso … --json`, with its events and commands."""

    def __init__(self, *arguments, **keywords):
        command = [*SAYSO, *map(str, arguments), "--json"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **keywords)
        self.events = []

    def until(self, kind):
        return self.until_all(kind)[0]

    def until_all(self, *kinds):
        """The next event of each kind, in whichever order they come."""
        found = {}
        for line in self.process.stdout:
            self.events.append(event := json.loads(line))
            found.setdefault(event["type"], event)
            if found.keys() >= set(kinds):
                return tuple(found[kind] for kind in kinds)
        raise AssertionError(f"it ended without {kinds}: {self.events}")

    @property
    def conversation(self):
        return self.events[0]["conversation"]

    def send(self, kind, **fields):
        self.send_line(json.dumps({"type": kind, **fields}).encode())

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def finish(self):
        """The last event, and the exit code."""
        return self.until("run_finished"), self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self.process.stdin.close()
        self.process.stdout.close()
