"""Shell commands."""

from typing import Annotated

from msgspec import Meta

from sayso.settings.section import Positive, Section

Seconds = Annotated[float, Meta(gt=0)]


class Shell(Section, frozen=True):
    seconds: Seconds = 120.0
    unconfined_seconds: Seconds = 900.0
    output_megabytes: Positive = 100
    # The rest is for the sandbox.
    memory_megabytes: Positive = 4096
    disk_megabytes: Positive = 1024
    processes: Positive = 512
    readable: tuple[str, ...] = ()  # more folders to show read-only, such as a toolchain that is not on PATH
    bubblewrap: str = ""  # the path of bwrap; by default it is looked for
