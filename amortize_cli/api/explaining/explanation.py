"""What `explain` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amortize_cli.api.explaining.conflict import Conflict
from amortize_cli.api.explaining.members import Members
from amortize_cli.api.explaining.wording import Number, bound_of, inequality, name_in, terms_of
from amortize_cli.base.console import one_line


class Row(NamedTuple):
    name: str | None
    terms: list[tuple[int, Number]]  # each variable, and its coefficient
    lower: Number | None
    upper: Number | None


@dataclass(frozen=True)
class Explanation:
    """Rows, locks and masks that cannot all hold. It is true only if the program is infeasible."""

    status: str  # "infeasible" or "feasible", both proven, or "unknown" after a time limit
    constraints: list[int]  # the numbers of the user's rows
    required: list[int]  # the variables of the locks
    forbidden: list[int]  # and of the masks
    is_minimal: bool  # whether dropping any one of them is proven to make the rest feasible
    uses_structure: bool
    uses_lazy: bool
    _rows: list[Row] = field(repr=False)
    _names: dict[int, str] = field(repr=False)

    def __bool__(self) -> bool:
        return self.status == "infeasible"

    @property
    def variables(self) -> list[int]:
        return sorted({*self.required, *self.forbidden})

    @property
    def constraint_names(self) -> list[str | None]:
        return [row.name for row in self._rows]

    @property
    def variable_names(self) -> list[str | None]:
        return [self._names.get(variable) for variable in self.variables]

    def as_dict(self) -> dict[str, Any]:
        """Return all of it, with the terms and bounds of the rows, as JSON holds it."""

        def described(variable: int) -> dict[str, Any]:
            return {"variable": variable, "name": self._names.get(variable)}

        rows = [
            {
                "row": number,
                **row._asdict(),
                "terms": [{**described(at), "coefficient": weight} for at, weight in row.terms],
            }
            for number, row in zip(self.constraints, self._rows, strict=True)
        ]
        return {
            "status": self.status,
            "is_minimal": self.is_minimal,
            "constraints": rows,
            "required": list(map(described, self.required)),
            "forbidden": list(map(described, self.forbidden)),
            "uses_structure": self.uses_structure,
            "uses_lazy": self.uses_lazy,
        }

    def __str__(self) -> str:
        lines = []
        for number, (name, terms, lower, upper) in zip(self.constraints, self._rows, strict=True):
            text = inequality(terms, lower, upper, self._label)
            lines.append(f"constraint {number}{f' ({name})' if name else ''}: {text}")
        for kind, value, own in (("required", 1, self.required), ("forbidden", 0, self.forbidden)):
            lines += [f"{kind} variable {at}: {self._label(at)} = {value}" for at in own]
        return "\n  ".join(map(one_line, [self._headline(len(lines)), *lines]))

    def _headline(self, members: int) -> str:
        if self.status == "unknown":
            return "Unknown: the time limit passed without a solution, or a proof that none exists."
        if self.status == "feasible":
            return "Feasible: there is no conflict."
        rules = " and ".join(
            ["the structure's rules"] * self.uses_structure + ["the lazy rows"] * self.uses_lazy
        )
        if not members:
            return f"Infeasible: nothing meets {rules}."
        clash = "this cannot hold" if members == 1 else f"these {members} cannot all hold"
        clash += f" under {rules}" if rules else ""
        if not self.is_minimal:
            return f"Infeasible: {clash}. The time limit passed, so fewer may do."
        return f"Infeasible: {clash}." + " Without any one of them, the rest can." * (members > 1)

    def _label(self, variable: int) -> str:
        name = self._names.get(variable, f"x[{variable}]")
        return f"[{name}]" if " " in name else name


def explanation_of(
    members: Members,
    found: Conflict,
    names: Sequence[str | None] | None,
    row_names: Sequence[str | None] | None,
) -> Explanation:
    rules, stated = members.rules, members.rules.stated
    numbers, required, forbidden = (part.tolist() for part in members.split(found.subset))
    rows = [
        Row(
            row_names[row] if row_names else None,
            terms_of(stated, row),
            bound_of(stated, "lower", row),
            bound_of(stated, "upper", row),
        )
        for row in numbers
    ]
    named: dict[int, str] = {}
    for variable in {*required, *forbidden, *(at for row in rows for at, _ in row.terms)}:
        if names and (name := names[variable]):
            named[variable] = name
        elif rules.structure is not None:
            named[variable] = name_in(rules.structure, variable)
    facts = found.is_minimal, found.uses_structure, found.uses_lazy
    return Explanation(found.status, numbers, required, forbidden, *facts, rows, named)
