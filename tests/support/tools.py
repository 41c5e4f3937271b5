"""Small tools that stand for a connected server's, for tests of the gate itself."""

from sayso.tools.contract import Result, Target, Tool


class Service(Tool):
    description = "A connected tool."
    schema = {"type": "object"}
    provider = "shop"

    def __init__(self, name, effect="write", reply="Done."):
        self.name, self.effect, self.reply = f"shop__{name}", effect, reply
        self.ran = []

    async def targets(self, arguments, context):
        return [Target("service", "shop")]

    async def run(self, arguments, context, plan):
        self.ran.append(arguments)
        return Result(self.reply)
