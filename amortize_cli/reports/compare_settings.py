"""The settings that `amortize compare` runs. Light to import, as the command line needs it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.settings import SCHEME_OPTIONS, Settings, applies
from amortize_cli.reports.results import is_approximate

# With these two values of eps, the rows of the paper's Table 3; and auto.
DEFAULT_SCHEMES = ("baseline", "thm1", "thm2", "thm3", "auto", "most-frequent", "top-k")
DEFAULT_EPS = 0.3


def expand(
    schemes: Sequence[str],
    eps: Sequence[float] = (),
    support: Sequence[int] = (),
    baseline: bool = True,
    **shared: Any,
) -> list[Settings]:
    """Give each scheme every combination of the options that it takes, in the paper's order."""
    if not schemes and shared.get("best") is not None:
        schemes = [scheme for scheme in DEFAULT_SCHEMES if applies("best", scheme)]
    if not schemes:
        schemes, eps = DEFAULT_SCHEMES, (0.0, *(eps or [DEFAULT_EPS]))
    schemes = ["baseline"] * baseline + [scheme for scheme in schemes if scheme != "baseline"]
    if not schemes:
        raise SettingsError("--no-baseline leaves nothing to compare: name another --scheme")
    choices: dict[str, Sequence[Any]] = {"eps": eps, "support": support}
    choices |= {name: [value] for name, value in shared.items() if _given(value)}
    choices = {name: values for name, values in choices.items() if values}
    for name in choices:
        if not any(applies(name, scheme) for scheme in schemes):
            flag, takers = name.replace("_", "-"), ", ".join(SCHEME_OPTIONS[name])
            raise SettingsError(f"--{flag} applies to {takers}: add one of them with --scheme")

    settings = []
    for scheme in schemes:
        # A scheme that gave one answer where the others give k would be no fair match.
        names = [name for name in choices if applies(name, scheme) or name == "best"]
        for values in itertools.product(*(choices[name] for name in names)):
            chosen = dict(zip(names, values, strict=True))
            settings.append(Settings.from_options(scheme=scheme, **chosen))
    return sorted(
        dict.fromkeys(settings), key=lambda s: (is_approximate(s.scheme, s.eps), s.eps > 0)
    )


def _given(value: Any) -> bool:
    # Not `in (None, False)`: a 0 is given, and must meet its range check.
    return value is not None and value is not False
