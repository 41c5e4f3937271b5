"""A named database, and the way to it."""

from dataclasses import dataclass
from functools import cached_property

from sayso.errors import SaysoError
from sayso.settings.keys import Keys
from sayso.tools.contract import Target, ToolError
from sayso.tools.sql.addresses import Address, parse_address
from sayso.tools.sql.backend import Backend


@dataclass
class Link:
    """Nothing stays open between calls, so no lock or session setting outlives one."""

    name: str
    url: str
    keys: Keys

    @cached_property
    def address(self) -> Address:
        try:
            address = parse_address(self.url)
        except SaysoError as error:
            raise ToolError(f"The address of {self.name} cannot be used. {error}") from None
        if address.secrets:
            raise ToolError(
                f"The address of {self.name} in the settings holds a password. "
                "Add the database again in Settings, which puts the password in the keyring."
            )
        return address

    @property
    def dialect(self) -> str:
        return "sqlite" if self.address.path else "postgres"

    @property
    def targets(self) -> list[Target]:
        path = self.address.path
        return [Target("database", self.name), *([Target("area", path)] if path else [])]

    def backend(self) -> Backend:
        """Imports the driver, so call it from a thread."""
        if self.address.path:
            from sayso.tools.sql.sqlite.database import Sqlite

            return Sqlite(self.address.path)
        from sayso.tools.sql.postgres.database import Postgres

        return Postgres(self.address, self.keys)
