from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(gt=0)]


class Section(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A table in settings.toml. Unknown keys are refused, so that a typo cannot drop a rule."""
