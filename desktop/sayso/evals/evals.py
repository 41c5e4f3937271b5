"""What the command line and the window do with evals. The rest of the package loads on first use."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sayso.agent.recipes import Recipes
from sayso.agent.roles import AUTO, on_model
from sayso.agent.staffing import Staffing
from sayso.errors import SaysoError
from sayso.journal.log import Log, new_id
from sayso.journal.state import Run
from sayso.journal.store import Store
from sayso.journal.values import RunOptions
from sayso.knowledge.search.embedder import Embedder
from sayso.settings.assistant import ModelChoice
from sayso.settings.folders import Folders, make_private
from sayso.settings.shelf import slug
from sayso.trace.redaction import Redactor

if TYPE_CHECKING:
    from sayso.evals.results import Results, Variant
    from sayso.evals.shelf import CaseShelf

MOST_REPEATS = 1_000
TRACES_KEPT = 1_000  # of earlier trials; those of the latest evaluation are all kept


class Evals:
    def __init__(
        self,
        folders: Folders,
        environment: Mapping[str, str],
        staffing: Staffing,
        recipes: Recipes,
        embedder: Embedder,
        redactor: Redactor,
    ) -> None:
        self._folders = folders
        self._staffing = staffing
        self._redactor = redactor
        self._parts = folders, environment, staffing, recipes, embedder
        self._trials_folder = folders.data / "trials"
        self._store: Store | None = None

    @cached_property
    def cases(self) -> CaseShelf:
        from sayso.evals.shelf import CaseShelf

        return CaseShelf(self._folders.data / "evals")

    async def save_run(self, log: Log, run: Run, name: str) -> list[str]:
        """Make a case of it. Returns notes for the user, such as which files were left out."""
        from sayso.evals.capture import capture
        from sayso.evals.case import Case
        from sayso.evals.shelf import checked

        folder = self.cases.free_folder(checked(Case(name := name.strip(), "task")).name)
        redaction = self._redactor.prepare(log.conversation)
        return await capture(log, run, name, folder, self._folders, self._staffing.settings, redaction)

    async def remove(self, name: str) -> None:
        """With the traces of its trials, which hold its text."""
        await asyncio.to_thread(self.cases.remove, name)
        store = await self._open_store()
        for info in await asyncio.to_thread(store.conversations):
            if info.title == slug(name):
                await asyncio.to_thread(store.delete, info.id)

    def with_model(self, options: RunOptions, name: str) -> RunOptions:
        """`name` is a provider's, or else that of another model at the same address."""
        settings = self._staffing.settings.read()
        is_provider = any(provider.name.casefold() == name.casefold() for provider in settings.providers)
        choice = ModelChoice(provider=name) if is_provider else ModelChoice(name=name)
        return replace(on_model(options, choice, settings), fixed_model=True)

    def variants(
        self, options: RunOptions, other_model: str = "", other_assistant: str = ""
    ) -> list[Variant]:
        from sayso.evals.results import Variant

        if other_assistant:
            first = Variant(options.assistant or "as saved", options)
            second = Variant(other_assistant, replace(options, assistant=other_assistant))
        elif other_model:
            first = Variant(options.model, replace(options, fixed_model=True))
            second = Variant(other_model, self.with_model(options, other_model))
        else:
            return [Variant(options.model, options)]
        if first.label == second.label:
            raise SaysoError(f"Both sides of the comparison are {first.label}. Choose two that differ.")
        return [first, second]

    async def run(
        self,
        names: Sequence[str],
        variants: Sequence[Variant],
        repeat: int = 1,
        judge: RunOptions | None = None,
        progress: Callable[[Results], None] = lambda results: None,
    ) -> Results:
        """With no names, all cases. `progress` is told at the start and after each trial. Cancel to stop.

        With no `judge`, the first variant's model judges the rubrics of both.
        """
        from sayso.evals.results import Results
        from sayso.evals.trial import TrialRunner

        if not 1 <= repeat <= MOST_REPEATS:
            raise SaysoError(f"A case can be repeated 1 to {MOST_REPEATS:,} times.")
        if not names and (problems := self.cases.problems()):
            raise SaysoError(problems[0])  # a case that is skipped would pass for one that passed
        cases = [*map(self.cases.get, dict.fromkeys(map(slug, names)))] or self.cases.all()
        for name in {x.options.assistant or stored.case.assistant for stored in cases for x in variants}:
            if name and slug(name) != AUTO:
                self._staffing.assistants.get(name)
        store, runner = await self._open_store(), TrialRunner(*self._parts)
        for info in (await asyncio.to_thread(store.conversations))[TRACES_KEPT:]:
            await asyncio.to_thread(store.delete, info.id)
        results = Results([variant.label for variant in variants], len(cases) * len(variants) * repeat)
        progress(results)
        for _, stored, variant in product(range(repeat), cases, variants):
            log = Log(store, new_id())
            try:
                results.trials.append(await runner.run(log, stored, variant, judge or variants[0].options))
            except SaysoError as error:
                results.stopped = f"{stored.case.name}: {error}"
                break
            finally:
                store.update(log.conversation.id, title=slug(stored.case.name))
            progress(results)
        return results

    async def trace(self, trial: str) -> Log | None:
        """A trial's journal, to read. Trials are stored apart from the user's conversations."""
        if not self._trials_folder.exists():
            return None
        store = await self._open_store()
        return Log(store, trial) if trial.isascii() and store.find(trial) else None

    async def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    async def _open_store(self) -> Store:
        if self._store is None:
            make_private(self._trials_folder)
            store = await asyncio.to_thread(Store, self._trials_folder)
            if self._store:  # opened meanwhile
                store.close()
            self._store = self._store or store
        return self._store
