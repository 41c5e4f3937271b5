"""One run of one case, through the real loop and gate.

Its tools are named here one by one, so a source that is added to Sayso is never live in a trial by accident.
"""

import asyncio
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import replace as with_fields
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from sayso.agent.asides import asker
from sayso.agent.equipment import Outfitter
from sayso.agent.loop import Agent
from sayso.agent.recipes import Recipes
from sayso.agent.session import Session
from sayso.agent.staffing import Staffing
from sayso.consent.guardrails import Guardrails
from sayso.consent.validation import read_schema
from sayso.evals.case import Case
from sayso.evals.checks import Check, check_run, check_scratch, judge, starting_contents
from sayso.evals.results import Trial, Variant
from sayso.evals.scratch import Scratch, TrialSettings, lay_out
from sayso.evals.shelf import Stored
from sayso.evals.stand_ins import Recorder, TrialTools
from sayso.evals.user import ReplayedUser
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.journal.values import RunOptions
from sayso.knowledge.search.embedder import Embedder
from sayso.knowledge.skills import Skills
from sayso.models.failures import ModelError
from sayso.settings.folders import Folders
from sayso.settings.schema import Workspace
from sayso.tools.basics import AskUser, CurrentTime
from sayso.tools.files import file_tools
from sayso.tools.python.scripts import Scripts
from sayso.tools.results import ReadResult
from sayso.tools.shell.commands import Commands
from sayso.tools.spreadsheet.tool import EditSpreadsheet
from sayso.tools.sql.databases import Databases
from sayso.tools.threads import uncancelled
from sayso.tools.toolbox import FixedTools

# A model that cannot be reached has not failed the task.
_NO_VERDICT = ("key", "model", "rate_limit", "connection", "setup")


def plain_tools() -> FixedTools:
    return FixedTools(*file_tools(), EditSpreadsheet(), ReadResult(), AskUser(), CurrentTime())


@dataclass(frozen=True)
class TrialRunner:
    folders: Folders
    environment: Mapping[str, str]
    staffing: Staffing
    recipes: Recipes
    embedder: Embedder

    async def run(self, log: Log, stored: Stored, variant: Variant, judging: RunOptions) -> Trial:
        """Raises SaysoError if the trial says nothing about the model."""
        root = Path(tempfile.mkdtemp(prefix="sayso-trial-")).resolve()
        try:
            laying_out = asyncio.ensure_future(asyncio.to_thread(lay_out, stored, root))
            try:
                scratch = await uncancelled(laying_out)
            finally:
                await asyncio.wait([laying_out])  # or it would write on after the clean-up
            return await self._run_in(scratch, log, stored, variant, judging)
        finally:
            await asyncio.shield(asyncio.to_thread(lambda: shutil.rmtree(root, ignore_errors=True)))

    async def _run_in(
        self, scratch: Scratch, log: Log, stored: Stored, variant: Variant, judging: RunOptions
    ) -> Trial:
        case, real = stored.case, self.staffing.settings
        outside = await asyncio.to_thread(stored.outside)
        before = await asyncio.to_thread(starting_contents, case.criteria, scratch)
        local_only = case.local_models_only or any(map(real.read().is_local_only, case.origin))
        settings = TrialSettings(real, Workspace(str(scratch.workspace), local_only, trusted=case.trusted))
        staffing = with_fields(self.staffing, settings=settings)

        recorder, scripts, databases = (
            Recorder(outside.recordings),
            Scripts(),
            Databases(settings, staffing.keys),
        )
        local = (plain_tools(), Commands(settings, self.folders, self.environment), scripts, databases)
        tools = TrialTools(local, outside.tools, scratch.root, recorder)
        skills = Skills(settings, self.folders, self.environment)
        outfitter = Outfitter([tools], [self.recipes], settings, skills, self.embedder)
        session = Session(log, Agent(settings, self.folders, staffing, outfitter, self.recipes, ()))
        log.conversation.workspaces.add(
            str(scratch.workspace)
        )  # so "local models only" holds without one too
        try:
            session.send(case.task, _options(case, scratch, variant.options), scratch.enclosures)
            await ReplayedUser(session, case).attend()
        finally:
            await session.close()
            await asyncio.gather(scripts.close(), databases.close())

        run = log.conversation.runs[0]
        assert run.finished is not None
        if run.finished.failure in _NO_VERDICT:
            raise ModelError(run.finished.failure, run.finished.text)
        steps = sum(not step.started.recipe for step in log.conversation.steps)
        spent = steps, run.tokens, run.cost, run.finished.seconds
        checks = [
            *check_run(run, case.criteria),
            *await asyncio.to_thread(check_scratch, case.criteria, scratch, before),
        ]
        if case.criteria.rubric and all(
            check.passed for check in checks
        ):  # no opinion could save it otherwise
            checks.append(await _judged(log, run, case.criteria.rubric, staffing, judging))
        return Trial(
            case.name,
            variant.label,
            log.conversation.id,
            tuple(checks),
            *spent,
            tuple(sorted(recorder.missed)),
        )


def _options(case: Case, scratch: Scratch, chosen: RunOptions) -> RunOptions:
    schema = (
        read_schema(case.answer_schema, f"The answer schema of {case.name}") if case.answer_schema else None
    )
    return replace(
        chosen,
        workspace=None if case.start == "no workspace" else str(scratch.workspace),
        assistant=chosen.assistant or case.assistant,
        schema=chosen.schema or schema,
        memory=False,
        mcp_config=None,
        databases=scratch.urls(case.recorded_databases),
    )


async def _judged(log: Log, run: Run, rubric: str, staffing: Staffing, options: RunOptions) -> Check:
    staffing.check_destination(log, options)
    own = staffing.role(run).assistant.guardrails
    guardrails = Guardrails(staffing.settings, staffing.keys, log.conversation, own)
    ask = asker(log, run, partial(staffing.models.open, options, log.conversation.id), guardrails.mask)
    return await judge(run, rubric, ask, options.model)
