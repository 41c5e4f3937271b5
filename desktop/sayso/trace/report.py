"""A conversation's trace as plain data."""

import msgspec

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run, Step
from sayso.journal.values import Json
from sayso.trace.spans import decision_of, speaker_of, step_spans, tokens_by_source


def report(conversation: Conversation) -> Json:
    return {
        "conversation": conversation.id,
        "branch_of": conversation.branched and conversation.branched.origin,
        "runs": [_run(run) for run in conversation.runs],
        "steps": [_step(step) for step in conversation.steps],
    }


def _run(run: Run) -> Json:
    return {
        "message": run.started.text,
        "attachments": [attachment.name for attachment in run.started.attachments],
        "started_at": run.started.at,
        "ended_at": run.finished and run.finished.at,
        "notes": [
            {"at": x.at, "author": x.author, "about": x.label or x.source, "text": x.text}
            for x in run.entries
            if isinstance(x, ev.NoteAdded)
        ],
        "options": msgspec.structs.asdict(run.options),
        "steps": [step.number for step in run.steps],
        "status": run.finished.status if run.finished else "unfinished",
        "text": run.finished.text if run.finished else "",
        "notices": [notice.text for notice in run.notices],
        "compactions": [
            {"at": x.at, "before": x.before, "after": x.after, **msgspec.structs.asdict(x.cut)}
            for x in run.compactions
        ],
        "asides": [_aside(aside) for aside in run.asides],
        "tokens": run.tokens,
        "cost": run.cost,
    }


def _aside(aside: ev.AsideFinished) -> Json:
    return {
        "purpose": aside.purpose,
        "model": aside.model,
        "started_at": aside.at - aside.seconds,
        "seconds": aside.seconds,
        "request": aside.request,
        "reply": aside.reply.text,
        "usage": msgspec.structs.asdict(aside.reply.usage),
        "cost": aside.cost,
    }


def _step(step: Step) -> Json:
    finished = step.finished
    return {
        "step": step.number,
        "by": speaker_of(step),
        "model": step.options.model,
        "started_at": step.started.at,
        "seconds": next(step_spans(step)).seconds,
        "first_token": finished and finished.first_token,
        "usage": finished and msgspec.structs.asdict(finished.reply.usage),
        "tokens_by_source": tokens_by_source(step),
        "context_tokens": step.started.window,
        "cost": finished and finished.cost,
        "retries": [retry.reason for retry in step.retries],
        "finish": finished and finished.reply.finish,
        "thought": str(step.thought),
        "text": str(step.text),
        "calls": [_call(call) for call in step.calls],
    }


def _call(call: Call) -> Json:
    finished, preview = call.finished, call.approval and call.approval.preview
    return {
        "call": call.id,
        "tool": call.tool,
        "requested": call.requested.arguments,
        "arguments": call.arguments,
        "requested_at": call.requested.at,
        "finished_at": finished and finished.at,
        "preview": preview
        and {"summary": preview.summary, "text": preview.plain_text, "warnings": preview.warnings},
        "questions": [
            {
                "message": x.asked.message,
                "action": x.answer and x.answer.action,
                "answer": x.answer and x.answer.content,
            }
            for x in call.questions
        ],
        "decision": decision_of(call),
        "decisions": [
            {"decision": event.decision, "by": event.by, "at": event.at, "note": event.note}
            for event in call.history
            if isinstance(event, ev.CallDecided)
        ],
        "status": finished.status if finished else "pending",
        "result": finished and finished.result,
        "seconds": finished and finished.seconds,
        "undoable": call.can_undo,
        "undone": call.undone,
        "calls": [_call(child) for child in call.children],
        "sub_agent": call.subrun and _run(call.subrun),
    }
