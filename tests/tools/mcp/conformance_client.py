"""What the conformance suite calls a client: Sayso's `Servers`, with a user who agrees to everything."""

import json

import httpx2

from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.tools.contract import Answer
from sayso.tools.mcp.servers import Servers


async def browse(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        await browser.get(url)


class User:
    async def ask(self, message, schema, asker="", url=""):
        if url:
            await browse(url)
        fields = schema["properties"].items()
        return Answer(
            "accept", {name: True for name, x in fields if x["type"] == "boolean" and "default" not in x}
        )

    def report_progress(self, *progress):
        pass

    def withdraw_questions(self):
        pass


async def play(scenario, url, context, folder):
    """Raises SaysoError where Sayso gives up."""
    entry = {"url": url} | {
        key: context[key] for key in ("issuer", "client_id", "client_secret") if key in context
    }
    if scenario == "auth/basic-cimd":
        entry["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    config = folder / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"suite": entry}}))
    folders = Folders(folder, folder, "conformance")
    servers = Servers(SettingsFile(folder), folders, Keys(folders.keyring_service), {})
    options = RunOptions(mcp_config=str(config))
    try:
        await servers.tools(options)
        (server,) = servers.listed()
        if server.state == "needs_sign_in":
            await server.sign_in(browse)
        if server.state != "ready":
            raise SaysoError(server.link.problem)
        for name, arguments in _calls(scenario, context, server):
            await server.tool(name).run(arguments, User(), None)
        if scenario == "http-standard-headers":
            for resource in await server.resources():
                await server.read_resource(resource.uri)
            for prompt in await servers.slash_commands(options):
                await prompt.expand("")
    finally:
        await servers.close()


def _calls(scenario, context, server):
    if "toolCalls" in context:
        return [(call["name"], call["arguments"]) for call in context["toolCalls"]]
    if scenario == "tools_call":
        return [("add_numbers", {"a": 2, "b": 3})]
    if scenario == "json-schema-2020-12-preservation":
        return [("json_schema_echo", {"schema": server.tool("json_schema_2020_12_tool").schema})]
    return [] if scenario == "json-schema-ref-no-deref" else [(x.definition.name, {}) for x in server.tools]
