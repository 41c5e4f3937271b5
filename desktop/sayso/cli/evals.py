"""sayso eval. The parser imports this, so what it needs to run is imported late."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sayso.errors import SaysoError
from sayso.text import count, visible_line
from sayso.trace.figures import dollars, duration

if TYPE_CHECKING:
    from sayso.agent.conversations import Conversations
    from sayso.evals.evals import Evals
    from sayso.evals.results import Results, Score, Trial
    from sayso.journal.values import RunOptions


def add_eval_options(parser: ArgumentParser) -> None:
    """The run options are added apart."""
    parser.add_argument("cases", metavar="CASE", nargs="*", help="by default, all")
    parser.add_argument("--repeat", metavar="N", type=int, default=1, help="trials of each case")
    rivals = parser.add_mutually_exclusive_group()
    rivals.add_argument("--compare-model", metavar="M", default="", help="a model's or a provider's name")
    rivals.add_argument("--compare-assistant", metavar="A", default="")
    parser.add_argument(
        "--judge-model", metavar="M", help="judges the rubrics; by default the model under test"
    )
    parser.add_argument("--json", action="store_true", help="the results as one JSON object")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="name the cases")
    instead.add_argument("--save", metavar="ID", help="save that conversation's last run as CASE")


async def run_evals(flags: Namespace, options: RunOptions, evals: Evals, conversations: Conversations) -> int:
    """Returns the exit code. `options` need no model for --list and --save."""
    import asyncio

    from sayso.cli.options import UsageError
    from sayso.evals.evals import MOST_REPEATS

    if flags.list:
        for stored in evals.cases.all():
            _say(f"{stored.case.name}  ({stored.folder or 'ships with Sayso'})")
        for problem in evals.cases.problems():
            print(visible_line(problem), file=sys.stderr)
        return 0
    if flags.save:
        if len(flags.cases) != 1:
            raise UsageError("Name the new case: sayso eval NAME --save ID")
        session = conversations.open(flags.save)
        for note in await evals.save_run(session.log, session.conversation.runs[-1], flags.cases[0]):
            _say(f"{note}.")
        _say(f"Saved in {evals.cases.get(flags.cases[0]).folder}. Check the criteria in its case.toml.")
        return 0
    if flags.workspace or flags.mcp_config or flags.database:
        raise UsageError(
            "A case brings its own files and tools, so drop --workspace, --mcp-config and --database."
        )
    if not options.base_url or not options.model:
        raise UsageError("No model is set up. Pass --base-url and --model, or add a provider in the window.")
    if not 1 <= flags.repeat <= MOST_REPEATS:
        raise UsageError(f"--repeat takes 1 to {MOST_REPEATS:,}.")

    so_far: list[Results] = []

    def show(results: Results) -> None:
        so_far[:] = [results]
        if results.trials and not flags.json:
            _say(*_trial_lines(results.trials[-1], compared=len(results.variants) > 1))

    variants = evals.variants(options, flags.compare_model, flags.compare_assistant)
    judge = evals.with_model(options, flags.judge_model) if flags.judge_model else None
    try:
        results = await evals.run(flags.cases, variants, flags.repeat, judge, show)
    except asyncio.CancelledError:  # Ctrl-C: what has been paid for is still reported
        if not so_far:
            raise
        _report(so_far[0], flags.json)
        return 4
    _report(results, flags.json)
    if results.stopped:
        raise SaysoError(
            f"Stopped after {len(results.trials):,} of {count(results.planned, 'trial')}. {results.stopped}"
        )
    return 0 if results.passed else 1


def _report(results: Results, as_json: bool) -> None:
    if as_json:
        print(_as_json(results))
    elif results.trials:
        _say("", *_summary_lines(results))


def _trial_lines(trial: Trial, compared: bool) -> Iterator[str]:
    facts = [
        trial.case,
        *[trial.variant] * compared,
        count(trial.steps, "step"),
        count(trial.tokens, "token"),
    ]
    facts += [duration(trial.seconds), f"sayso trace {trial.trace}"]
    yield f"{'pass' if trial.passed else 'FAIL'}  {' · '.join(facts)}"
    for check in (check for check in trial.checks if not check.passed):
        yield f"      not met: {check.wanted}" + f" ({check.found})" * bool(check.found)
    if trial.unrecorded and not trial.passed:
        yield f"      refused, with no recording: {', '.join(trial.unrecorded)}"


def _summary_lines(results: Results) -> Iterator[str]:
    if len(results.trials) > len(results.cases) > 1:
        for case in results.cases:
            scores = ((variant, results.score(variant, case)) for variant in results.variants)
            yield f"{case}: " + ", ".join(f"{name} {x.passed}/{x.trials}" for name, x in scores if x)
        yield ""
    for variant in results.variants:
        if score := results.score(variant):
            yield f"{variant}: {_score_line(score)}"
    if difference := results.difference():
        gap, low, high = (round(100 * each) for each in difference)
        verdict = (
            "which chance could explain"
            if difference[1] <= 0 <= difference[2]
            else "more than chance explains"
        )
        yield f"{results.variants[1]} differs by {gap:+} points ({low:+} to {high:+}), {verdict}."
    if judges := results.judges:
        yield f"Rubrics are model-judged, by {', '.join(judges)}."


def _score_line(score: Score) -> str:
    interval = f"95% interval {score.low:.0%} to {score.high:.0%}"
    return (
        f"{score.passed} of {score.trials} passed, {score.rate:.0%} ({interval})"
        f" · {score.steps:.1f} steps and {score.tokens:,.0f} tokens a trial · {dollars(score.cost)}"
    )


def _as_json(results: Results) -> str:
    import json
    from dataclasses import asdict

    def scored(variant: str, case: str | None = None) -> dict[str, object]:
        return asdict(score) if (score := results.score(variant, case)) else {}

    variants = [
        {"name": name, **scored(name), "cases": {case: scored(name, case) for case in results.cases}}
        for name in results.variants
    ]
    difference = results.difference()
    return json.dumps(
        {
            "passed": results.passed,
            "stopped": results.stopped,
            "variants": variants,
            "difference": difference and dict(zip(("rate", "low", "high"), difference, strict=True)),
            "judged_by": results.judges,
            "trials": [asdict(trial) | {"passed": trial.passed} for trial in results.trials],
        }
    )


def _say(*lines: str) -> None:
    print("\n".join(map(visible_line, lines)), flush=True)
