"""The plans of methods as the cache stores them: by name and version, as bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from amortize_cli.cache.shard import Record

# Format 1 could store only this method's plans, in shards of the kind `diagram`.
FORMAT_1_METHOD = "compiled/1"
PLAN_KINDS = "plan", "diagram"


class StoredPlan(NamedTuple):
    method: str  # its name, a slash and its version
    content: bytes  # empty after a failure
    failed_budget: float

    @classmethod
    def from_record(cls, record: Record) -> StoredPlan:
        method = record["method"].tobytes().decode() if "method" in record else FORMAT_1_METHOD
        content = record["content" if "content" in record else "nodes"].tobytes()
        return cls(method, content, float(record["failed_budget"][0]))

    def to_record(self) -> Record:
        return {
            "method": np.frombuffer(self.method.encode(), np.uint8),
            "content": np.frombuffer(self.content, np.uint8),
            "failed_budget": np.array([self.failed_budget]),
        }


def plan_records(read: Callable[[str, bytes], list[Record]], fingerprint: bytes) -> list[Record]:
    return [record for kind in PLAN_KINDS for record in read(kind, fingerprint)]


def best_plans(records: list[Record]) -> dict[str, StoredPlan]:
    """Return each method's smallest plan, or else its greatest failure."""

    def rank(plan: StoredPlan) -> tuple[bool, int, bytes, float]:
        return not plan.content, len(plan.content), plan.content, -plan.failed_budget

    plans = sorted(map(StoredPlan.from_record, records), key=rank, reverse=True)
    return {plan.method: plan for plan in plans}
