import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).resolve().parents[2]
PINS = (CHECKOUT / "packaging" / "constraints.txt").read_text(encoding="utf-8").splitlines()


def test_every_dependency_has_a_pin_that_fits():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    versions = dict(pin.partition(" ;")[0].split("==") for pin in PINS)
    unpinned = [
        str(wanted)
        for wanted in (Requirement(line) for group in groups for line in group)
        if (name := canonicalize_name(wanted.name)) not in versions or versions[name] not in wanted.specifier
    ]
    assert not unpinned, "run: python3 packaging/pin.py"


def test_pins_hold_no_address():
    assert [pin for pin in PINS if not re.fullmatch(r"[a-z0-9-]+==[\w.!]+( ; [^/]+)?", pin)] == []
