"""sayso trace. Reading a conversation needs only its journal, so this does not load the engine."""

import json
import os
import sys
from argparse import Namespace
from contextlib import closing

from sayso.cli.trace_text import trace_lines
from sayso.errors import SaysoError
from sayso.journal.log import Log
from sayso.journal.requests import rebuild_request
from sayso.journal.state import Conversation
from sayso.journal.store import Store
from sayso.settings.folders import Folders
from sayso.text import count, visible, visible_line, well_formed
from sayso.trace.report import report
from sayso.upkeep.backup import finish_restore


def stored_conversation(folders: Folders, conversation_id: str) -> Conversation | None:
    if not os.path.isdir(folders.data):
        return None
    finish_restore(folders)
    with closing(Store(folders.data)) as store:
        return Log(store, conversation_id).conversation if store.find(well_formed(conversation_id)) else None


def show_trace(flags: Namespace, conversation: Conversation) -> int:
    if flags.request:
        if flags.request > len(conversation.steps):
            raise SaysoError(
                f"There is no step {flags.request}: it has {count(len(conversation.steps), 'step')}."
            )
        if recipe := conversation.steps[flags.request - 1].started.recipe:
            raise SaysoError(f"Step {flags.request} ran the saved script /{recipe}, and made no request.")
        body = rebuild_request(conversation.steps[: flags.request]).body()
        if sys.stdout.isatty():
            print(visible(body.decode()))
        else:
            sys.stdout.buffer.write(body)
    elif flags.json:
        print(json.dumps(report(conversation)))
    else:
        print("\n".join(map(visible_line, trace_lines(conversation))))
    return 0
