"""doctor, backup and restore, which must work when the engine does not start."""

import asyncio
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from sayso.engine import Engine
from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.text import visible_line
from sayso.upkeep.backup import back_up, finish_restore, stage_restore
from sayso.upkeep.doctor import Finding, examine, examine_storage

_MARKS = {"ok": "ok     ", "limited": "limited", "broken": "BROKEN "}


def run_upkeep(
    flags: Namespace, settings: SettingsFile, folders: Folders, load_engine: Callable[[], Engine]
) -> int:
    if flags.command == "backup":
        back_up(folders, Path(flags.file).expanduser().absolute())
        print(f"Saved {visible_line(flags.file)}. Keys stay in the keyring, and are not in it.")
    elif flags.command == "restore":
        stage_restore(folders, Path(flags.file).expanduser())
        print(f"Restored. What was there before is in {finish_restore(folders)}.")
    else:
        findings = examine_storage(settings, folders)
        if all(finding.state != "broken" for finding in findings[:2]):
            findings += asyncio.run(_examine_engine(settings, load_engine))
        for finding in findings:
            print(visible_line(f"{_MARKS[finding.state]}  {finding.subject}: {finding.detail}"))
            if finding.fix:
                print(visible_line(f"         Fix: {finding.fix}"))
        return int(any(finding.state == "broken" for finding in findings))
    return 0


async def _examine_engine(settings: SettingsFile, load_engine: Callable[[], Engine]) -> list[Finding]:
    try:
        engine = load_engine()
    except SaysoError as error:
        return [Finding("Data", "broken", str(error))]
    try:
        return await examine(settings.read(), engine)
    finally:
        await engine.close()
