"""Which models a run uses, once its assistant has had its say."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from sayso.agent.roles import AUTO, Role, on_model, role_of
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Run, Thread
from sayso.journal.values import RunOptions
from sayso.models.presets import is_local
from sayso.settings.assistant import Assistant
from sayso.settings.schema import Settings
from sayso.settings.shelf import Shelf, slug


@dataclass(frozen=True)
class Outlook:
    main: RunOptions
    others: tuple[RunOptions, ...] = ()  # the fast model, and those that Auto may choose
    has_own_model: bool = False  # the assistant has one, whether or not it is overruled
    problem: str = ""

    @property
    def models(self) -> list[RunOptions]:
        each = {(x.base_url, x.model): x for x in (self.main, *self.others) if x.base_url}
        return [*each.values()]

    @property
    def is_local(self) -> bool:
        return all(is_local(each.base_url, each.model) for each in self.models)


def role_for(
    options: RunOptions, route: ev.Routed | None, assistants: Shelf[Assistant], settings: Settings
) -> Role:
    run = Run(ev.RunStarted(text="", options=options), options, Thread(), route=route)
    return role_of(run, assistants, settings, None)


def outlook_for(
    options: RunOptions, route: ev.Routed | None, assistants: Shelf[Assistant], settings: Settings
) -> Outlook:
    def models_of(role: Role) -> Iterator[RunOptions]:
        yield role.options
        yield on_model(role.options, role.assistant.fast_model, settings)

    try:
        role = role_for(options, route, assistants, settings)
        others = [*models_of(role)]
    except SaysoError as error:
        return Outlook(options, problem=str(error))
    choices = [role.assistant]
    if slug(options.assistant) == AUTO and route is None:
        choices = [each.item for each in assistants.all()]
        for assistant in choices:
            with suppress(SaysoError):  # then a run that is handed to it fails, and sends nothing
                named = replace(options, assistant=assistant.name)
                others += models_of(role_for(named, None, assistants, settings))
    return Outlook(role.options, tuple(others), any(x.model.provider or x.model.name for x in choices))
