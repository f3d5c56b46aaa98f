"""What each label of a model means, however it is spelled."""

from __future__ import annotations

from collections.abc import Iterable

from amortize_cli.base.errors import InputError
from amortize_cli.structures.roles import respell

NULL_SPELLINGS = ("O", "NULL", "NONE", "NIL", "_", "-", "*", "")


class LabelSet:
    """A model's labels, in the order of its scores.

    `names` are as the model spells them, `roles` the same in the `ARG0` spelling, and `null` is
    the index of the label that means "not an argument".
    """

    def __init__(self, names: Iterable[str], null_label: str | None = None) -> None:
        self.names = tuple(name.strip() for name in names)
        self.roles = tuple(map(respell, self.names))
        self.index = {role: index for index, role in enumerate(self.roles)}
        for index, role in enumerate(self.roles):
            if self.index[role] != index:
                twin = self.names[self.index[role]]
                raise InputError(f"labels {self.names[index]} and {twin} are one role: keep one")
            if role[:2] in ("B-", "I-"):
                raise InputError(f"label {role} tags a word: use `amortize import tags`")
        self.null = self._find_null(null_label)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def stem(self) -> str:
        """`A` if the model writes `A0`, else `ARG`."""
        short = any(name.upper() == respell(name, "A") != respell(name) for name in self.names)
        return "A" if short else "ARG"

    def _find_null(self, null_label: str | None) -> int:
        listed = ", ".join(self.names)
        if null_label is not None:
            if respell(null_label) not in self.index:
                raise InputError(f"--null-label {null_label} is not among the labels {listed}")
            return self.index[respell(null_label)]
        found = [i for i, name in enumerate(self.names) if name.upper() in NULL_SPELLINGS]
        if len(found) != 1:
            raise InputError(
                f"cannot tell which of the labels {listed} means 'not an argument': "
                "give it a score and name it with --null-label"
            )
        return found[0]
