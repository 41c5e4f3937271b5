"""Save as eval, from the trace."""

import asyncio
from itertools import count

from sayso.evals.evals import Evals
from sayso.journal.log import Log
from sayso.journal.state import Run
from sayso.settings.shelf import slug
from sayso.ui.bridge import Jobs
from sayso.ui.evals_page.case_dialog import CaseDialog
from sayso.ui.theme import Theme
from sayso.ui.trace.pane import TracePane


async def save_as_eval(pane: TracePane, theme: Theme, jobs: Jobs, evals: Evals, log: Log, run: Run) -> None:
    """The case is stored first, so that the dialog shows what was really copied. Cancel removes it again."""
    if not pane.eval_button.isEnabled():
        return
    pane.eval_button.setEnabled(False)
    pane.status.say("Copying the starting files…")
    try:
        taken = {slug(stored.case.name) for stored in await asyncio.to_thread(evals.cases.all)}
        names = (f"My case {number}" for number in count(1))
        name = next(x for x in names if slug(x) not in taken and not (evals.cases.folder / slug(x)).exists())
        notes = await evals.save_run(log, run, name)
    finally:
        pane.eval_button.setEnabled(True)
        pane.status.hide()
    if not pane.window().isVisible():
        await evals.remove(name)
        return
    dialog = CaseDialog(pane, theme, evals.cases, evals.cases.get(name), "Save as eval", notes)
    dialog.accepted.connect(lambda: pane.status.say(f"{dialog.case.name} is on the Evals page."))
    dialog.rejected.connect(lambda: jobs.start(evals.remove(name)))
    dialog.open()
