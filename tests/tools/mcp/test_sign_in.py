"""OAuth against a made-up service that is its own authorization server."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from sayso.errors import SaysoError
from sayso.settings.servers import Server
from tests.tools.mcp.conformance_client import browse


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.entry = Server(name="vault", url=f"{self.origin}/mcp")
        self.access = self.refresh = None
        self.grants, self.calls = [], 0


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        origin, url = self.server.origin, urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": f"{origin}/mcp", "authorization_servers": [origin]})
        elif url.path == "/.well-known/oauth-authorization-server":
            kinds = ("authorization", "token", "registration", "revocation")
            offers = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": origin, **{f"{x}_endpoint": f"{origin}/{x}" for x in kinds}, **offers})
        elif url.path == "/authorization":
            query = dict(parse_qsl(url.query))
            self.reply(
                302,
                {},
                Location=f"{query['redirect_uri']}?{urlencode({'code': 'c', 'state': query['state']})}",
            )
        else:
            self.reply(405, {})

    def do_POST(self):
        service, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/registration":
            self.reply(201, json.loads(body) | {"client_id": "sayso"})
        elif self.path == "/token":
            self.grant(dict(parse_qsl(body)))
        elif self.path == "/revocation":
            service.access = service.refresh = None
            self.reply(200, {})
        elif self.headers["Authorization"] != f"Bearer {service.access}":
            self.reply(401, {}, **{"WWW-Authenticate": "Bearer"})
        else:
            self.serve_mcp(json.loads(body))

    def grant(self, form):
        service = self.server
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != service.refresh:
            return self.reply(400, {"error": "invalid_grant"})
        service.grants.append(form["grant_type"])
        service.access, service.refresh = secrets.token_hex(), secrets.token_hex()
        tokens = {"access_token": service.access, "refresh_token": service.refresh}
        return self.reply(200, tokens | {"token_type": "Bearer", "expires_in": 3600})

    def serve_mcp(self, request):
        self.server.calls += request["method"] == "tools/call"
        info = {"name": "vault", "version": "1"}
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": info,
            },
            "tools/list": {"tools": [{"name": "open", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "Opened."}]},
        }
        if request["method"] in results:
            self.reply(200, {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]})
        else:
            self.reply(400 if "id" in request else 202, {})

    def reply(self, status, value, **headers):
        body = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=(0.02,), daemon=True).start()
        yield service
        service.shutdown()


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_sign_in_refresh_and_sign_out(chat, user, service, vault, home):
    server = await user.connect(service.entry)
    assert (server.state, service.grants) == ("needs_sign_in", [])
    await server.sign_in(browse)

    service.access = "expired"
    assert await user.write("vault__open") == ("ok", "Opened.")
    await chat.restart()
    assert await user.write("vault__open") == ("ok", "Opened.")

    assert (service.grants, service.calls) == (["authorization_code", "refresh_token"], 2)
    assert service.refresh.encode() not in on_disk(home)
    (server,) = chat.engine.servers.listed()
    assert server.link.signed_in
    await server.sign_out()
    assert (server.state, server.link.signed_in, service.refresh) == ("needs_sign_in", False, None)


async def test_without_a_keyring_tokens_stay_in_memory(chat, user, service):
    server = await user.connect(service.entry)
    await server.sign_in(browse)
    await server.restart()
    assert (await user.write("vault__open"), server.token_folder.exists()) == (("ok", "Opened."), False)

    await chat.restart()

    assert (await user.connect(service.entry)).state == "needs_sign_in"


async def test_a_call_asks_to_sign_in_again_when_the_grant_is_gone(chat, user, service):
    await (await user.connect(service.entry)).sign_in(browse)
    service.access = service.refresh = "revoked"

    await user.approve("vault__open")
    await user.answer("decline")
    assert ((await user.outcome())[0], service.calls) == ("error", 0)

    await user.approve("vault__open")
    await browse((await user.answer("accept")).url)
    assert (await user.outcome(), service.calls) == (("ok", "Opened."), 1)


async def test_a_wrong_key_is_named_and_no_sign_in_is_tried(user, service):
    server = await user.connect(
        Server(name="vault", url=service.entry.url, headers={"Authorization": "Bearer no"})
    )

    with pytest.raises(SaysoError, match=r"HTTP 401\. Check its key"):
        await server.sign_in(browse)
