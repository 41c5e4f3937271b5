"""From flags, settings and an earlier run to the options of this one."""

import os
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal.values import Json, RunOptions
from sayso.models.presets import OWN_SERVER, names_own_model, normalise_address, with_provider
from sayso.settings.keys import Keys
from sayso.settings.schema import Provider, Settings
from sayso.text import size_text, well_formed

_SCHEMA_LIMIT = 1_000_000


class UsageError(SaysoError):
    pass


def resolve_options(flags: Namespace, settings: Settings, earlier: RunOptions | None = None) -> RunOptions:
    """Flags win over the earlier run's options, and those over the default provider."""
    options = earlier or RunOptions()
    if not options.base_url and (provider := settings.default_provider):
        options = with_provider(options, provider)
    if flags.base_url:
        try:
            address = normalise_address(flags.base_url)
        except SaysoError as error:
            raise UsageError(f"--base-url: {error}") from None
        if address != options.base_url:
            known = (x for x in settings.providers if normalise_address(x.base_url) == address)
            unknown = Provider(
                "", address, earlier.model if earlier else "", earlier.api if earlier else "chat"
            )
            options = with_provider(options, next(known, unknown))
    model = flags.model or options.model
    if flags.model and not flags.base_url and names_own_model(model):
        options, model = replace(options, base_url=OWN_SERVER, api="chat"), _own_model(model, settings)
    return replace(
        options,
        model=well_formed(model),
        api=flags.api or options.api,
        max_steps=flags.max_steps or options.max_steps,
        fixed_model=bool(flags.base_url or flags.model) or options.fixed_model,
        assistant=well_formed(flags.assistant or options.assistant),
        memory=options.memory and not flags.no_memory,
        schema=_read_schema(flags.schema) if flags.schema else options.schema,
        context_tokens=flags.context_tokens or options.context_tokens,
        mcp_config=resolve_file(flags.mcp_config) if flags.mcp_config else options.mcp_config,
        workspace=resolve_workspace(flags.workspace) if flags.workspace else options.workspace,
    )


def _own_model(model: str, settings: Settings) -> str:
    source = model.partition(":")[2]
    if not source:
        return next((x.model for x in settings.providers if x.base_url == OWN_SERVER and x.model), model)
    return f"local:{os.path.abspath(source)}" if os.path.isfile(source) else model


def resolve_workspace(folder: str) -> str:
    try:
        path = os.path.realpath(os.path.expanduser(folder))
    except FileNotFoundError:
        raise UsageError("The current folder has been deleted. Change to another.") from None
    if not Path(path).is_dir():
        raise UsageError(f"{folder} is not a folder.")
    if well_formed(path) != path:
        raise UsageError(f"The name of {folder} is not valid UTF-8. Rename the folder.")
    return path


def _read_schema(name: str) -> Json:
    from sayso.consent.validation import read_schema

    try:
        with open(resolve_file(name), "rb") as file:
            text = file.read(_SCHEMA_LIMIT + 1)
        if len(text) > _SCHEMA_LIMIT:
            raise SaysoError(f"{name} is larger than {size_text(_SCHEMA_LIMIT)}.")
        return read_schema(text, name)
    except (OSError, SaysoError) as error:
        raise UsageError(f"--schema: {error}") from None


def resolve_file(name: str) -> str:
    path = os.path.abspath(os.path.expanduser(name))
    if not os.path.isfile(path):
        raise UsageError(f"There is no file {name}.")
    return path


def with_credentials(options: RunOptions, flags: Namespace, keys: Keys) -> RunOptions:
    """Add the flags' databases. Their passwords, and SAYSO_API_KEY, are held in memory only."""
    # The key is for the address that this process starts with, and for no other.
    if options.base_url and (key := os.environ.get("SAYSO_API_KEY", "").strip()):
        keys.hold(options.base_url, key)
    from sayso.tools.sql.addresses import adopt_database

    try:
        named = dict(adopt_database(flag, keys) for flag in flags.database)
    except SaysoError as error:
        raise UsageError(str(error) if "--database" in str(error) else f"--database: {error}") from None
    return replace(options, databases=options.databases | named)
