"""Every exact scheme, and every way of `auto` on its own."""

import pytest

from amortize_cli import Amortizer
from amortize_cli.methods.table import METHODS
from amortize_cli.schedule import schemes
from amortize_cli.schedule.split import Split
from tests.enumeration import EXACT, name
from tests.workbench import only_stages

WAYS = {name(options): (options, None) for options in EXACT}
WAYS |= {f"only {method}": ({"scheme": "auto"}, method) for method in METHODS}
WAYS["only parts"] = {"scheme": "auto"}, Split


@pytest.fixture(params=WAYS)
def new_amortizer(request, monkeypatch, lp_for_all):
    options, kept = WAYS[request.param]
    if kept:
        monkeypatch.setitem(schemes.SCHEMES, "auto", only_stages(kept))
    return lambda **more: Amortizer(**options, **more)
