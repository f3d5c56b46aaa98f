"""A class in memory: everything that depends on the constraints alone, made once and kept."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from amortize_cli.cache.evidence import Evidence
from amortize_cli.cache.lazy_rows import LazyRows
from amortize_cli.cache.plans import StoredPlan, best_plans, plan_records
from amortize_cli.methods.protocol import Cost, Plan
from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.structure import Problem

if TYPE_CHECKING:
    from amortize_cli.cache.view import View


@dataclass(slots=True)
class Account:
    """What one stage has done on one class. Effort is counted, in about nanoseconds."""

    answers: int = 0
    effort: float = 0.0
    passed: int = 0  # the programs that it left to later stages
    later_effort: float = 0.0  # what those cost there
    wasted: float = 0.0  # on plans that came to nothing
    # The latest decision stands for a while, as making one takes as long as an easy program.
    allowance: Any = None
    paid_until: float = 0.0  # the effort up to which that holds
    to_pass: int = 0  # programs, before the stage is asked again


@dataclass(slots=True)
class Preparation:
    """Where one method stands on one class."""

    plan: Plan | None = None
    failed_budget: float = 0.0
    scratches: list[dict[str, Any]] = field(default_factory=list)  # those that no thread has now
    latest_effort: float = 0.0  # for each program


Ledger = defaultdict[int, Account]  # by the stage's place in its scheme


class KnownClass:
    def __init__(self, constraints: Constraints, view: View | None) -> None:
        self.constraints, self.problem, self._view = constraints, Problem(constraints), view
        if not constraints.is_stored:
            self._view = None
        self.ledger: Ledger = defaultdict(Account)
        self.next_levels: dict[int, int] = {}  # past the stages that do not apply
        self.costs: dict[str, Cost | None] = {}
        self.preparations: dict[str, Preparation] = {}
        self.unsaved_plans: dict[str, StoredPlan] = {}
        self._kept: dict[str, Any] = {}
        self._kept_bytes = 4 * constraints.nbytes + 80 * constraints.variables
        self.users = self.programs_seen = 0
        self.is_in_loop = False  # whether its programs come in small calls, with no end in sight

    @cached_property
    def evidence(self) -> Evidence:
        view, fingerprint = self._view, self.constraints.fingerprint
        records = view.read("evidence", fingerprint) if view else []
        return Evidence(self.constraints.variables, records)

    @property
    def is_stored(self) -> bool:
        return self._view is not None and self._view.keeps_records

    def stored_plan(self, method: str) -> StoredPlan | None:
        if self._view is None:
            return None
        return best_plans(plan_records(self._view.read, self.constraints.fingerprint)).get(method)

    def kept(self, name: str, default: Any = None) -> Any:
        return self._kept.get(name, default)

    def keep(self, name: str, value: Any, nbytes: int) -> Any:
        """Hold a stage's own object, such as a solver's model, for as long as the class."""
        self._kept[name] = value
        self.count_bytes(nbytes)
        return value

    def kept_account(self, name: str) -> Account:
        return self.kept(name) or self.keep(name, Account(), 0)

    def lazy_rows(self, counts: Counter[str]) -> LazyRows:
        if (pool := self.kept("lazy rows")) is None:
            pool = self.keep("lazy rows", LazyRows(self.constraints, counts), 0)
        return pool

    def count_bytes(self, nbytes: int) -> None:
        self._kept_bytes += nbytes

    @property
    def nbytes(self) -> int:
        pool = self._kept.get("lazy rows")
        growing = self.evidence.nbytes if "evidence" in self.__dict__ else 0
        return self._kept_bytes + growing + (pool.nbytes if pool else 0)

    @property
    def is_only_copy(self) -> bool:
        """Whether forgetting this class would lose proofs."""
        return not self.is_stored and "evidence" in self.__dict__ and self.evidence.proof_count > 0

    def save(self) -> None:
        """Hand what is new to the view."""
        view, fingerprint = self._view, self.constraints.fingerprint
        if view is None or not view.keeps_records:
            return
        if "evidence" in self.__dict__ and (record := self.evidence.take_unsaved(self.users > 0)):
            view.add("evidence", fingerprint, record)
        while self.unsaved_plans:
            view.add("plan", fingerprint, self.unsaved_plans.popitem()[1].to_record())
