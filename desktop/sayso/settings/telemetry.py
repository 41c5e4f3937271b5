"""Sending traces to the user's own OpenTelemetry collector."""

from typing import Annotated

from msgspec import Meta

from sayso.settings.section import Section

HeaderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z")]


class Telemetry(Section, frozen=True):
    endpoint: Annotated[str, Meta(pattern=r"^(https?://[^\s@?#]+)?\Z")] = ""  # OTLP over HTTP; empty: off
    content: bool = False  # messages, arguments and results go too, with secrets masked
    headers: tuple[HeaderName, ...] = ()  # their values are in the keyring
