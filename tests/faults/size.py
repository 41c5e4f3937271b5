"""A quick share of each fault test runs by default, and the full size with SAYSO_FAULTS=full."""

import os


def sized(quick, full):
    return full if os.environ.get("SAYSO_FAULTS") == "full" else quick
