"""Running a command where it can do no harm, and keeping what it did until the user decides."""

from collections.abc import Mapping

import msgspec

from sayso.journal.values import FileChange, Preview, Value
from sayso.settings.folders import Folders
from sayso.settings.schema import Settings
from sayso.text import shorten
from sayso.tools.changes.names import spelled
from sayso.tools.contract import CallContext, ToolError
from sayso.tools.files.planning import fingerprint
from sayso.tools.shell import git
from sayso.tools.shell.causes import ASK_FOR_MORE, sandbox_notes
from sayso.tools.shell.effects import Disturbed, Layer, NotKept, in_order, still_apply
from sayso.tools.shell.environment import sandbox_variables
from sayso.tools.shell.masks import Survey, Verdicts, newly_guarded, survey
from sayso.tools.shell.process import MEGABYTE, Audience, Ending, prompted
from sayso.tools.shell.report import Report, some_of
from sayso.tools.shell.sandbox import Aftermath, Sandbox, Scene
from sayso.tools.shell.scratch import NoStart
from sayso.tools.shell.toolchains import Toolchains

_ATTEMPTS = 3
_LEAD_OUTPUT = 4_000  # characters from each end of the output, on the card


class Rehearsed(Value, frozen=True):
    """Stored as a blob, so that an approval finds it again after a restart."""

    preview: Preview
    output: str
    code: int
    notes: tuple[str, ...] = ()
    changes: tuple[FileChange, ...] = ()
    touched: tuple[str, ...] = ()
    extent: str = ""
    failed: bool = False  # it was cut short or went too far, so its changes were dropped


def recall(memo: str, context: CallContext) -> Rehearsed | None:
    """An earlier rehearsal, unless the files that it changes are no longer as they were."""
    try:
        rehearsed = msgspec.json.decode(context.blobs.path(memo).read_bytes(), type=Rehearsed)
        return rehearsed if still_apply(rehearsed.changes) else None
    except OSError, msgspec.DecodeError:
        return None


class Rehearsals:
    """Blocks, so callers use a thread."""

    def __init__(self, folders: Folders, environment: Mapping[str, str]) -> None:
        self._private = (str(folders.settings), str(folders.data))
        self._environment = environment
        self._known: tuple[object, Verdicts] = (None, {})

    def rehearse(
        self, command: str, sandbox: Sandbox, settings: Settings, context: CallContext, audience: Audience
    ) -> Rehearsed:
        workspace = str(context.workspace)
        if context.workspace is None or not context.may_scan(context.workspace / "file"):
            raise ToolError(
                f"The whole workspace is guarded, so the sandbox shows none of it. {ASK_FOR_MORE}"
            )
        # What may be read depends on these alone, so the verdicts hold until one of them changes.
        run = len(context.conversation.runs) if any(rule.run for rule in settings.rules) else 0
        grounds, known = (settings, context.conversation.id, run, workspace), self._known
        verdicts = known[1] if known[0] == grounds else {}
        self._known = grounds, verdicts
        for _ in range(_ATTEMPTS):
            before = survey(workspace, context.may_scan, verdicts, audience.watch)
            scene = self._scene(workspace, before, settings, context)
            try:
                with sandbox.run(command, scene, settings.shell, audience) as aftermath:
                    if unmasked := newly_guarded(before, context.may_scan, verdicts, audience.watch):
                        raise Disturbed(min(unmasked))  # the command may have read them
                    layer = Layer(aftermath.layer, workspace, before, aftermath.began_ns, audience.watch)
                    return _conclude(command, aftermath, scene, layer, settings, context)
            except NoStart as error:
                raise ToolError(f"The sandbox could not start ({error}). {ASK_FOR_MORE}") from error
            except Disturbed as disturbed:
                name = spelled(str(disturbed))
                audience.show(f"\n[{name} changed meanwhile, so the command is rehearsed again.]\n")
        raise ToolError(f"Another program keeps changing {name}, so nothing was done. {ASK_FOR_MORE}")

    def _scene(self, workspace: str, found: Survey, settings: Settings, context: CallContext) -> Scene:
        toolchains = Toolchains(self._environment, workspace, context.may_scan)
        return Scene(
            workspace,
            toolchains.mounts(settings.shell.readable, self._private),
            sandbox_variables(self._environment) | {"GIT_CONFIG_SYSTEM": git.SETTINGS_FILE},
            found.masked,
            git.lent_files(self._environment, workspace, found.masked),
        )


def _conclude(
    command: str, aftermath: Aftermath, scene: Scene, layer: Layer, settings: Settings, context: CallContext
) -> Rehearsed:
    ending = aftermath.ending
    try:
        if ending.exceeded:
            raise NotKept(f"the sandbox stopped it at its {ending.exceeded}")
        effects = layer.effects(settings.shell.disk_megabytes * MEGABYTE)
    except NotKept as reason:
        return _changeless(command, ending, [f"Nothing was changed, because {reason}.", ASK_FOR_MORE], True)
    notes = sandbox_notes(aftermath, scene)
    if layer.specials:
        notes.append(f"Pipes and sockets are not kept: {some_of(layer.specials)}.")
    if not effects:
        dropped = ["Its changes to caches were dropped."] if layer.dropped_caches else []
        return _changeless(command, ending, [*notes, *dropped], False)
    layer.keep(effects, context.blobs)
    changes = in_order(effects, scene.workspace)
    report = Report(effects, layer, scene.masked)
    text, complete = report.diff()
    warnings = [*report.warnings(), *(note for note in notes if note != ASK_FOR_MORE)]
    if ending.code:
        warnings.append(f"The command failed with exit code {ending.code}, so its work may be half done.")
    if not complete:
        warnings.append("The changes are too large to show in full.")
    digest = fingerprint(changes)
    preview = Preview(
        f"Change {report.extent()} with “{shorten(command, 40)}”",
        text,
        "diff",
        _lead(command, ending.output),
        undoable=not report.why_not_undoable(),
        warnings=tuple(warnings),
        fingerprint=digest,
        basis={"effects": digest},  # as one whole: doing only a part of what was shown is another effect
    )
    notes.insert(0, f"It {report.for_model()}.")
    touched = tuple(spelled(layer.old_path(effect.name)) for effect in report.ordinary)
    return Rehearsed(preview, ending.output, ending.code, tuple(notes), changes, touched, report.extent())


def _changeless(command: str, ending: Ending, notes: list[str], failed: bool) -> Rehearsed:
    preview = Preview(
        f"Give the model the output of {shorten(command, 60)}",
        notes[0] if failed else "It ran in the sandbox and changed nothing.",
        lead=_lead(command, ending.output),
        undoable=True,
        fingerprint=fingerprint(ending.output),
    )
    return Rehearsed(preview, ending.output, ending.code, tuple(notes), failed=failed)


def _lead(command: str, output: str) -> str:
    if (left_out := len(output) - 2 * _LEAD_OUTPUT) > 0:
        output = f"{output[:_LEAD_OUTPUT]}\n[{left_out:,} more characters]\n{output[-_LEAD_OUTPUT:]}"
    return f"{prompted(command)}\n{output}".rstrip("\n")
