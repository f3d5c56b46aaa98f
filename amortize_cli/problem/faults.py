"""What is wrong with one row, before anyone knows which file it came from."""

from __future__ import annotations

from amortize_cli.base.errors import InputError


class Fault(InputError):
    def __init__(self, column: str, problem: str) -> None:
        super().__init__(column, problem)
        self.column, self.problem = column, problem

    def __str__(self) -> str:
        return f"column '{self.column}': {self.problem}" if self.column else self.problem


# Row within a batch -> the first fault found in it.
Faults = dict[int, Fault]
