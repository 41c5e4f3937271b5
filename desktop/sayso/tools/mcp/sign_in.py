"""OAuth for a server at an address. A browser is opened only when the user asks for that."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path

from mcp.client import oauth

from sayso.errors import SaysoError
from sayso.settings.servers import Launch
from sayso.tools.mcp.questions import Questions
from sayso.tools.mcp.secrets import STORE_KEY, Secrets

OpenUrl = Callable[[str], Awaitable[object]]


class SignIn:
    def __init__(
        self, name: str, launch: Launch, tokens: TokenStore, questions: Questions, open_url: OpenUrl | None
    ) -> None:
        self._open_url = open_url  # given while the user is signing in
        self._name = name
        self._questions = questions
        if launch.client_id and not launch.issuer:
            raise SaysoError("Its `client_id` needs an `issuer`, the address of the sign-in service.")
        client = None
        if launch.client_id:
            secret = launch.client_secret or None
            client = oauth.RegisteredClient(
                issuer=launch.issuer, client_id=launch.client_id, client_secret=secret
            )
        self.auth = oauth.OAuthApp(
            "Sayso",
            store=tokens,
            authorization_handler=self._authorize,
            client_metadata_url=launch.client_metadata_url or None,
            server_settings={launch.url: oauth.ServerSettings(client=client)},
        ).auth(launch.url, user_id="local", account=name)

    async def finish(self) -> bool:
        """Call it once connected. Returns whether the user is signed in."""
        if self._open_url and (await self.auth.status()).state != "authorized":
            await self.auth.authorize()  # it lists its tools to anybody
        self._open_url = None
        return (await self.auth.status()).state == "authorized"

    async def sign_out(self) -> None:
        try:
            await self.auth.delete_tokens()
        except oauth.OAuthError as error:
            raise SaysoError(f"Signing out failed: {error}.") from None

    async def _authorize(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        open_url = self._ask_to_open if self._questions.in_call else self._open_url
        if open_url is None:
            raise oauth.AuthorizationRequiredError
        async with self._questions.paused():
            await oauth.authorize_in_browser(auth, challenge, open_url=open_url)

    async def _ask_to_open(self, url: str) -> None:
        message = (
            f"Sign in to {self._name} to go on. This link is Sayso's own, and leads to the sign-in page."
        )
        if (await self._questions.ask_to_visit(message, url)).action != "accept":
            raise oauth.AuthorizationFailedError("The user chose not to sign in", reason="access_denied")


class TokenStore:
    """Tokens are too long for some keyrings, so they go to an encrypted file whose key is kept there."""

    def __init__(self, folder: Path, own: Secrets) -> None:
        self._folder = folder
        self._secrets = own
        self._memory = oauth.InMemoryOAuthStore()
        self._file: oauth.FileOAuthStore | None = None
        self._has_key = False
        # The keyring, which may ask to be unlocked, is left alone for a server that never signed in.
        if folder.exists() and (key := own.get(STORE_KEY)):
            self._file, self._has_key = oauth.FileOAuthStore(folder, encryption_key=key), True

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        return await (self._file or self._memory).get(key)

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if value is not None and not self._has_key:
            self._has_key = True
            if await asyncio.to_thread(self._secrets.store, STORE_KEY, new := secrets.token_hex(32)):
                self._file = oauth.FileOAuthStore(self._folder, encryption_key=new)
        return await (self._file or self._memory).compare_and_set(key, expected, value, ttl)
