"""A class in memory: everything that depends on the constraints alone, made once and kept."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from amortize_cli.cache.evidence import Evidence
from amortize_cli.methods.diagram.evaluate import Diagram
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.groups import Groups, as_groups, find_groups

if TYPE_CHECKING:
    from amortize_cli.cache.shard import Record
    from amortize_cli.cache.view import View

# A smaller failure costs less to repeat than to store.
MIN_STORED_FAILURE = 2e6


@dataclass(slots=True)
class Account:
    """What one stage has done on one class. Effort is counted, in about nanoseconds."""

    tries: int = 0
    hits: int = 0
    effort: float = 0.0

    def charge(self, tries: int, hits: int, effort: float) -> None:
        self.tries += tries
        self.hits += hits
        self.effort += effort


@dataclass(slots=True)
class Compilation:
    diagram: Diagram | None = None
    failed_budget: float = 0.0
    unsaved: bool = False

    @classmethod
    def from_records(cls, records: list[Record]) -> Compilation:
        if diagrams := [record["nodes"] for record in records if len(record["nodes"])]:
            nodes = min(diagrams, key=lambda nodes: (len(nodes), nodes.tobytes()))
            return cls(Diagram(nodes.reshape(-1, 3).copy()))
        return cls(None, max((float(record["failed_budget"][0]) for record in records), default=0))

    def to_record(self) -> Record:
        nodes = self.diagram.nodes.ravel() if self.diagram else np.zeros(0, np.int32)
        return {"nodes": nodes, "failed_budget": np.array([self.failed_budget])}


class KnownClass:
    def __init__(self, constraints: Constraints, view: View | None) -> None:
        self.constraints, self._view = constraints, view
        self.accounts: defaultdict[str, Account] = defaultdict(Account)
        self._kept: dict[str, Any] = {}
        self._kept_bytes = 3 * constraints.nbytes + 50 * constraints.variables
        self.users = self.rows_seen = 0

    @cached_property
    def packed_groups(self) -> np.ndarray:
        return find_groups(self.constraints)

    @cached_property
    def groups(self) -> Groups:
        return as_groups(self.packed_groups)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.constraints.variables, self._read("evidence"))

    @cached_property
    def compilation(self) -> Compilation:
        return Compilation.from_records(self._read("diagram"))

    def kept(self, name: str, default: Any = None) -> Any:
        return self._kept.get(name, default)

    def keep(self, name: str, value: Any, nbytes: int) -> Any:
        """Hold a stage's own object, such as a solver's model, for as long as the class."""
        self._kept[name] = value
        self._kept_bytes += nbytes
        return value

    @property
    def nbytes(self) -> int:
        loaded, size = self.__dict__, self._kept_bytes
        if "compilation" in loaded and self.compilation.diagram:
            size += self.compilation.diagram.nodes.nbytes
        return size + self.evidence.nbytes if "evidence" in loaded else size

    @property
    def is_only_copy(self) -> bool:
        """Whether forgetting this class would lose proofs."""
        is_saved = self._view is not None and self._view.keeps_records
        return not is_saved and "evidence" in self.__dict__ and self.evidence.proof_count > 0

    def save(self) -> None:
        """Hand what is new to the view."""
        view, loaded, fingerprint = self._view, self.__dict__, self.constraints.fingerprint
        if view is None or not view.keeps_records:
            return
        if "evidence" in loaded and (record := self.evidence.take_unsaved(self.users > 0)):
            view.add("evidence", fingerprint, record)
        if "compilation" in loaded and (compilation := self.compilation).unsaved:
            compilation.unsaved = False
            if compilation.diagram or compilation.failed_budget >= MIN_STORED_FAILURE:
                view.add("diagram", fingerprint, compilation.to_record())

    def _read(self, kind: str) -> list[Record]:
        return self._view.read(kind, self.constraints.fingerprint) if self._view else []
