"""Describing, verifying and compacting a cache on disk. All are safe beside running jobs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from amortize_cli.cache.evidence import Evidence
from amortize_cli.cache.gone import unless_gone
from amortize_cli.cache.listings import add_listing, listed_programs
from amortize_cli.cache.origins import is_traced
from amortize_cli.cache.plans import PLAN_KINDS, best_plans, plan_records
from amortize_cli.cache.replacing import retire, sole_replacer
from amortize_cli.cache.shard import FORMAT_VERSION, Record, list_shards, origins_of
from amortize_cli.cache.store import Store

DAMAGED_SUFFIX = ".damaged"


def describe(folder: Path) -> dict[str, int]:
    store = Store(folder, read_only=True)
    counts: Counter[str] = Counter()
    compiled, proven = _planned(store), store.fingerprints("evidence")
    for fingerprint in compiled:
        plans = best_plans(plan_records(store.read, fingerprint)).values()
        counts["compiled_classes"] += any(plan.content for plan in plans)
    for fingerprint in proven:
        if records := store.read("evidence", fingerprint):
            evidence = Evidence.of(records)
            counts["solutions"] += len(evidence.solutions)
            counts["proofs"] += evidence.proof_count
            counts["support"] += sum(tally.total for tally in evidence.support.tallies)
    return {
        "format_version": FORMAT_VERSION,
        "entries": store.entries(),
        "classes": len({*compiled, *proven}),
        **{name: counts[name] for name in ("compiled_classes", "solutions", "proofs", "support")},
        "shards": len(store.shards),
        "bytes": sum(shard.size for shard in store.shards),
    }


def verify(folder: Path) -> tuple[int, dict[Path, str]]:
    """Return the number of sound shards, and what is wrong with each of the others."""
    store = Store(folder, read_only=True, warn=False)
    store.verify()
    return len(store.shards), store.damaged


def compact(folder: Path, merge_evidence: Callable[[list[Record]], Record]) -> dict[str, int]:
    """Merge and prune the shards, publishing the new ones before deleting any old one.

    If killed in between, both remain. Their union says nothing false and counts nothing twice.
    Origins stay apart, since a run may be allowed the records of one and not those of another.
    """
    list_shards(folder)  # A later release's folder must not even get the lock's file.
    with sole_replacer(folder, wait=True):
        old = Store(folder, read_only=True, warn=False)
        old.verify()
        inputs, new = old.shards, Store(folder, warn=False)
        before = {"shards_before": len(inputs), "bytes_before": sum(s.size for s in inputs)}
        listed = listed_programs(old, from_proofs=not all(map(is_traced, old.census())))
        for origin, hashes in listed.items():
            add_listing(new, origin, hashes)
        for fingerprint in _planned(old):
            for origins, records in _by_origins(plan_records(old.read, fingerprint)):
                for plan in best_plans(records).values():
                    new.add("plan", fingerprint, plan.to_record() | origins)
        for fingerprint in old.fingerprints("evidence"):
            for origins, records in _by_origins(old.read("evidence", fingerprint)):
                new.add("evidence", fingerprint, merge_evidence(records) | origins)
        new.flush()
        # A shard that could not be read to its end may hold more than was copied.
        retire(folder, set(inputs) & set(old.shards))
        for path in old.damaged:
            with unless_gone():
                path.rename(path.with_name(path.name + DAMAGED_SUFFIX))
        new.refresh()
        after = {"shards": len(new.shards), "bytes": sum(shard.size for shard in new.shards)}
        return before | after | {"damaged": len(old.damaged)}


def _planned(store: Store) -> list[bytes]:
    return sorted({fingerprint for kind in PLAN_KINDS for fingerprint in store.fingerprints(kind)})


def _by_origins(records: list[Record]) -> list[tuple[Record, list[Record]]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[origins_of(record)].append(record)
    return [({"origins": np.array(origins)}, own) for origins, own in grouped.items()]
