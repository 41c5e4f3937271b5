"""The sample clinic's MCP server. An offer is only written to its database; nothing is sent.

Run it as `python clinic_server.py DATABASE`.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field

_WAITING = """
    SELECT client, urgent, available, julianday('now', 'localtime', 'start of day') - julianday(joined), note
    FROM waitlist JOIN clients ON code = client WHERE service = ? ORDER BY joined
"""


class Contact(BaseModel):
    method: Literal["text", "email", "phone"] = Field(title="Contact by")


def serve(database: str) -> None:
    clinic = MCPServer("clinic", log_level="ERROR")

    def run(sql: str, *values: str | None) -> list[tuple]:
        address = f"{Path(database).resolve().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, uri=True)) as connection, connection:
            return connection.execute(sql, values).fetchall()

    def contact_of(appointment: str, client: str) -> Contact | Elicit[Contact]:
        if not run("SELECT 1 FROM appointments WHERE id = ? AND status = 'cancelled'", appointment):
            raise ToolError(f"{appointment} is not the id of a cancelled appointment.")
        if not (found := run("SELECT contact_method FROM clients WHERE code = ?", client)):
            raise ToolError(f"There is no client {client}.")
        if method := found[0][0]:
            return Contact(method=method)
        return Elicit(f"{client} has no contact method on record. How should the offer go?", Contact)

    @clinic.tool(
        title="Find waitlist", annotations=ToolAnnotations(read_only_hint=True), structured_output=False
    )
    def find_waitlist(service: Literal["checkup", "dental", "surgery", "vaccination"]) -> str:
        """List the clients who wait for a service."""
        lines = [
            f"{client}: {'not ' * (not urgent)}urgent, available {available}, waited {days:.0f} days."
            + (f" Note: {note}" if note else "")
            for client, urgent, available, days, note in run(_WAITING, service)
        ]
        return "\n".join(lines) or f"Nobody is waiting for {service}."

    @clinic.tool(
        title="Offer slot", annotations=ToolAnnotations(destructive_hint=False), structured_output=False
    )
    def offer_slot(
        appointment: Annotated[str, Field(description="Its id, like A-100")],
        client: Annotated[str, Field(description="A code, like C-1000")],
        message: str,
        contact: Annotated[Contact, Resolve(contact_of)],
        copy_to: Annotated[str, Field(description="An email address")] = "",
    ) -> str:
        """Send a client the offer of a cancelled appointment."""
        values = appointment, client, contact.method, message, copy_to or None
        run("INSERT INTO offers VALUES (NULL, ?, ?, ?, ?, ?)", *values)
        run("UPDATE clients SET contact_method = ? WHERE code = ?", contact.method, client)
        return f"Offered {appointment} to {client} by {contact.method}."

    clinic.run()


if __name__ == "__main__":
    serve(sys.argv[1])
