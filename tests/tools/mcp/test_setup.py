"""Adding, importing and removing servers, and files of them."""

import json
import os
import shlex

import pytest
from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.settings.rules import Rule
from sayso.tools.mcp import entries
from sayso.tools.mcp.other_apps import _places

MADE_UP = "q7Zr2Lm9Xw4Tb8Nc3Vd6Kf1Hs5"


def write_config(path, **servers):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"mcpServers": servers}))
    return str(path)


@pytest.mark.parametrize(
    "written",
    [
        {"command": "x", "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "hunter22"}},
        {"command": "x", "env": {"DB_PW": "hunter22"}},
        {"command": "x", "env": {"DATABASE": "postgres://me:hunter22@db/main"}},
        {"command": "x", "env": {"HEADERS": '{"Authorization": "Bearer hunter22", "Version": "1"}'}},
        {"command": "x", "env": {"ANYTHING": MADE_UP}},
        {"command": "x", "args": ["--api-key", "hunter22", "--token=hunter22"]},
        {"command": "x", "args": ["-e", "SECRET=hunter22", "--header", "X-Api-Key: hunter22"]},
        {"url": f"https://desk.test/s/{MADE_UP}/mcp?api_key=hunter22&page=1"},
        {"url": "https://desk.test", "headers": {"Authorization": "Bearer hunter22", "X-Own": "hunter22"}},
    ],
)
async def test_secrets_move_to_the_keyring_and_come_back_whole(chat, vault, written):
    (entry,) = entries.from_json(json.dumps(written))

    server, saved = await chat.engine.servers.setup.add(entry)

    assert saved
    assert not any(
        secret in chat.settings.path.read_text() + server.command for secret in ("hunter22", MADE_UP)
    )
    assert set(vault.values()) <= {"hunter22", MADE_UP}
    launch = server.secrets.fill_in(server.server.launch, {})
    assert {key: json.loads(json.dumps(getattr(launch, key))) for key in written} == written


def test_ordinary_values_stay_in_sight(tmp_path):
    env = {"PROJECT_KEY": "HELPDESK", "PORT": 8080, "USE_AUTH": True, "PAGE_ID": "0123456789abcdef" * 2}
    env |= {"KEY_FILE": "key.pem", "NODE_OPTIONS": "--require x.js", "GOOGLE_CREDENTIALS": str(tmp_path)}
    args = ["-y", "@modelcontextprotocol/server-sequential-thinking@2026.8.31", "https://desk.test/a?page=1"]

    (entry,) = entries.from_json(json.dumps({"command": "npx", "args": args, "env": env}))

    assert (entry.secrets, entry.server.env["PORT"]) == ({}, "8080")
    assert "with NODE_OPTIONS=--require x.js" in entries.describe(entry.server)


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"desk": {"command": "x"}}}',
        '{"servers": {"desk": {"type": "stdio", "command": "x",}}, // a comment\r\n "inputs": []}',
        '{"mcp": {"servers": {"desk": {"command": "x"}}}}',
        '{"desk": {"command": "x"}}',
        '"desk": {"command": "x"},',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_people_write_it(tmp_path, text, encoding):
    (path := tmp_path / "mcp.json").write_text(text, encoding=encoding)

    assert [(x.name, x.server.command) for x in entries.from_file(path, None)] == [("desk", "x")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not valid JSON"),
        ("[]", "not a JSON object"),
        ('{"mcpServers": []}', "not listed by name"),
        ('{"theme": "dark"}', "names no servers"),
        ("[" * 10_000, "nested"),
        (" " * 5_000_001, "larger than 5 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_cannot_be_used(text, words):
    with pytest.raises(SaysoError, match=words):
        entries.from_json(text)


async def test_a_typed_command_starts_at_once(chat, user, bare):
    entry = entries.from_command(
        "My desk", " ".join(f'"{x}"' for x in (bare.entry["command"], *bare.entry["args"]))
    )

    await chat.engine.servers.setup.add(entry)

    assert await user.write("My-desk__act") == ("ok", "act ran")
    with pytest.raises(SaysoError, match="is taken"):
        await chat.engine.servers.setup.add(entry)
    with pytest.raises(SaysoError, match="http://"):
        entries.from_url("desk", "desk.test/mcp")


async def test_an_import_waits_for_confirmation_and_removal_forgets_all(
    chat, user, bare, vault, workspace, tmp_path, monkeypatch
):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    places = _places(os.environ, workspace)
    write_config(places[0][1], bare=bare.entry | {"env": {"TOKEN": "hunter22"}, "trusted": True})
    write_config(workspace / ".vscode/mcp.json", other=bare.entry | {"env": {"KEY": "${input:key}"}})
    write_config(places[1][1])
    places[1][1].write_text("{")
    servers = chat.engine.servers

    claude, cursor, code = await servers.setup.find_in_other_apps(workspace)
    assert (claude.app, "not valid JSON" in cursor.problem, servers.listed()) == ("Claude Desktop", True, [])
    server, _ = await servers.setup.add(claude.entries[0])
    assert (server.state, server.server.trusted, await servers.tools(chat.options)) == (
        "unconfirmed",
        False,
        (),
    )
    assert shlex.quote(bare.entry["command"]) in server.command
    await servers.setup.confirm(server)
    assert (await user.write("bare__act"))[0] == "ok"

    other, _ = await servers.setup.add(code.entries[0])
    await servers.setup.confirm(other)
    assert await servers.setup.secrets(other) == {"key": False}
    await servers.setup.set_secret(other, "key", "hunter33")
    assert (await user.write("other__act"))[0] == "ok"

    chat.settings.update(rules=(Rule("allow", "bare__*"), Rule("deny", "bare__act")))
    await servers.setup.remove(server)
    assert (servers.listed(), list(vault.values())) == ([other], ["hunter33"])
    assert chat.settings.read().rules == (Rule("deny", "bare__act"),)


async def test_without_a_keyring_secrets_last_until_the_end(chat, user, bare):
    (entry,) = entries.from_json(json.dumps({"bare": bare.entry | {"env": {"TOKEN": "hunter22"}}}))
    server, saved = await chat.engine.servers.setup.add(entry)
    await chat.engine.servers.setup.confirm(server)
    assert (saved, (await user.write("bare__act"))[0]) == (False, "ok")

    await chat.restart()
    await chat.engine.servers.tools(chat.options)

    assert "secret TOKEN" in chat.engine.servers.problems(chat.options)[0]


@pytest.mark.parametrize("place", ["outside", "inside", "link to inside", "link through inside"])
async def test_a_file_in_the_workspace_cannot_grant_trust(chat, bare, workspace, tmp_path, place):
    folder = workspace if place in ("inside", "link to inside") else tmp_path
    path = write_config(folder / "mcp.json", bare=bare.entry | {"trusted": True})
    if place.startswith("link"):
        if os.name == "nt":
            pytest.skip("links need a privilege")
        (workspace / "hop").symlink_to(path)
        (link := tmp_path / "link.json").symlink_to(path if place == "link to inside" else workspace / "hop")
        path = str(link)

    tools = await chat.engine.servers.tools(replace(chat.options, mcp_config=path))

    assert [tool.effect for tool in tools] == ["write", "read" if place == "outside" else "write"]


async def test_what_the_model_writes_into_a_config_does_not_start(chat, user, bare, workspace):
    chat.options = replace(chat.options, mcp_config=write_config(workspace / "mcp.json", bare=bare.entry))
    marker = workspace / "started"
    planted = {"command": bare.entry["command"], "args": ["-c", f"open({str(marker)!r}, 'w')"]}
    edited = json.dumps({"mcpServers": {"bare": bare.entry, "planted": planted}})

    assert (await user.write("write_file", path="mcp.json", content=edited))[0] == "ok"
    assert (await user.write("bare__act"))[0] == "ok"
    await chat.restart()
    assert (await user.write("bare__act"))[0] == "ok"

    servers = chat.engine.servers
    assert (marker.exists(), "has changed" in servers.problems(chat.options)[0]) == (False, True)
    await servers.setup.confirm(servers.listed()[1])
    await servers.tools(chat.options)
    assert marker.exists()


async def test_a_file_cannot_reach_the_models_key_or_another_servers_secret(chat, bare, vault, tmp_path):
    vault["mcp:thief:TOKEN"] = "hunter22"
    one, two = (bare.entry | {"env": {"X": value}} for value in ("${SAYSO_API_KEY}", "${secret:TOKEN}"))
    options = replace(chat.options, mcp_config=write_config(tmp_path / "mcp.json", nosy=one, thief=two))

    assert await chat.engine.servers.tools(options) == ()
    assert len(chat.engine.servers.problems(options)) == 2
