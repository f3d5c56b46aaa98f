"""PropBank's roles, and the rules of Punyakanok, Roth and Yih (2008), for spans and tags alike."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_VERB_ROLES = ("V", "C-V")
_PROPBANK = re.compile(r"((?:[RC]-)*)(?:A(?:RG)?((?:\d|A)(?:-\w+)?|M(?:-\w+)?)|V)", re.IGNORECASE)
_CORE = re.compile(r"ARG[\dA]")


@lru_cache(4096)
def respell(label: str, stem: str = "ARG") -> str:
    """Spell a PropBank label with `stem`, `A` or `ARG`. Any other label stays as it is."""
    match = _PROPBANK.fullmatch(label.strip())
    if match is None:
        return label.strip()
    return (match[1] + (stem + match[2] if match[2] else "V")).upper()


def is_propbank(label: str) -> bool:
    return _PROPBANK.fullmatch(label) is not None


def is_core(role: str) -> bool:
    """A predicate has each core role at most once."""
    return _CORE.fullmatch(role) is not None


def is_verb(role: str) -> bool:
    """The verb is given, so no scorer counts it as an argument."""
    return role in _VERB_ROLES


class Need(NamedTuple):
    role: str
    is_earlier: bool


def need_of(role: str) -> Need | None:
    """A reference `R-X` needs an `X` anywhere, and a continuation `C-X` needs an earlier one."""
    return Need(role[2:], role[0] == "C") if role[:2] in ("R-", "C-") else None
