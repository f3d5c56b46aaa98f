"""What a tag says about spans, under BIO, BIOES, BILOU and BMES."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from amortize_cli.base.errors import InputError

OUTSIDE, BEGIN, INSIDE, END, SINGLE = "OBIES"
_PARTS = {"B": BEGIN, "I": INSIDE, "M": INSIDE, "E": END, "L": END, "S": SINGLE, "U": SINGLE}
_PREFIXED = re.compile(r"([BIMELSU])(?:[-_](.+))?", re.IGNORECASE | re.DOTALL | re.ASCII)


class Tag(NamedTuple):
    part: str
    kind: str  # the type of its span, or "" outside

    @property
    def begins(self) -> bool:
        return self.part in (BEGIN, SINGLE)

    @property
    def continues(self) -> bool:
        return self.part in (INSIDE, END)


def names_spans(labels: Sequence[str]) -> bool:
    return any(label.strip()[:2].upper() in ("B-", "B_") for label in labels)


def tag_of(label: str, has_letters: bool = True) -> Tag:
    match = _PREFIXED.fullmatch(label.strip())
    if match is None or (match[2] is None and not has_letters):
        return Tag(OUTSIDE, "")
    return Tag(_PARTS[match[1].upper()], match[2] or "")


def read_tags(labels: Sequence[str]) -> list[Tag]:
    """A lone letter is a tag only beside a lone `B`, as in word segmentation."""
    has_letters = any(label.strip().upper() == "B" for label in labels)
    tags = [tag_of(label, has_letters) for label in labels]
    present, has_ends = set(tags), marks_ends(tags)
    for label, tag in zip(labels, tags, strict=True):
        if tag.continues and Tag(BEGIN, tag.kind) not in present:
            raise InputError(
                f"label {label!r} has no {'B' + label.strip()[1:]!r} to follow: "
                "add that label, or use the rules 'none'"
            )
        if has_ends and tag.part == BEGIN and Tag(END, tag.kind) not in present:
            raise InputError(
                f"label {label!r} has no {'E' + label.strip()[1:]!r} to end its span, as other "
                "labels do: add that label, or use the rules 'none'"
            )
    return tags


def marks_ends(tags: Sequence[Tag]) -> bool:
    """If so, a span that has begun must go on to its last tag."""
    return any(tag.part in (END, SINGLE) for tag in tags)
