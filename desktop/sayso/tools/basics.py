"""Tools that need nothing but the clock or the user."""

from datetime import datetime

from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.contract import CallContext, Plan, Result, Tool, object_schema


class CurrentTime(Tool):
    name = "current_time"
    description = "The user's date, time and time zone."
    schema = object_schema({})
    effect = "read"

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        now = datetime.now().astimezone()
        return Result(f"{now.isoformat(timespec='seconds')} ({now:%A}, {now:%Z})", "Checked the time")


class AskUser(Tool):
    name = "ask_user"
    description = "Ask the user for something that only they know."
    schema = object_schema(
        {"question": {"type": "string", "minLength": 1}},
        {"choices": {"type": "array", "items": {"type": "string"}}},
    )
    effect = "read"

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        field: Json = {"type": "string", "title": "Answer"}
        if choices := arguments.get("choices"):
            field["examples"] = choices  # not `enum`: the model's choices may all be wrong
        answer = await context.ask(arguments["question"], object_schema({"answer": field}))
        title = f"Asked “{shorten(arguments['question'], 80)}”"
        if answer.action == "accept" and answer.content:
            text = answer.content["answer"]
            return Result(f"The user answered: {text}", title, shorten(text, 40))
        refusal = "declined to answer" if answer.action == "decline" else "dismissed the question"
        return Result(f"The user {refusal}.", title, "no answer")
