"""Describing, verifying and compacting a cache on disk. All are safe beside running jobs."""

from __future__ import annotations

import fcntl
import os
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from amortize_cli.base.files import folder_handle, is_draft
from amortize_cli.cache.evidence import Evidence
from amortize_cli.cache.known import Compilation
from amortize_cli.cache.listings import add_listing, listed_programs
from amortize_cli.cache.origins import is_traced
from amortize_cli.cache.proofs import Proof, Proofs
from amortize_cli.cache.shard import FORMAT_VERSION, Record, origins_of
from amortize_cli.cache.store import Store
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.problem.groups import find_groups
from amortize_cli.problem.objective import load
from amortize_cli.reuse.scan import implied

DAMAGED_SUFFIX = ".damaged"
# No live writer keeps a draft this long.
STALE_DRAFT_SECONDS = 3600
# A proof replaces another only if it errs by no more than this share of the other's tolerance.
PRUNING_ERROR_SHARE = 0.25


def describe(folder: Path) -> dict[str, int]:
    store = Store(folder, read_only=True)
    counts: Counter[str] = Counter()
    compiled, proven = store.fingerprints("diagram"), store.fingerprints("evidence")
    for fingerprint in compiled:
        diagram = Compilation.from_records(store.read("diagram", fingerprint)).diagram
        counts["compiled_classes"] += diagram is not None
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


def compact(folder: Path) -> dict[str, int]:
    """Merge and prune the shards, publishing the new ones before deleting any old one.

    If killed in between, both remain. Their union says nothing false and counts nothing twice.
    Origins stay apart, since a run may be allowed the records of one and not those of another.
    """
    with folder_handle(folder) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)  # One compaction at a time.
        old = Store(folder, read_only=True, warn=False)
        old.verify()
        inputs, new = old.shards, Store(folder, warn=False)
        before = {"shards_before": len(inputs), "bytes_before": sum(s.size for s in inputs)}
        listed = listed_programs(old, from_proofs=not all(map(is_traced, old.census())))
        for origin, hashes in listed.items():
            add_listing(new, origin, hashes)
        for kind, merge in (("diagram", _best_compilation), ("evidence", _pruned)):
            for fingerprint in old.fingerprints(kind):
                by_origins = defaultdict(list)
                for record in old.read(kind, fingerprint):
                    by_origins[origins_of(record)].append(record)
                for origins, records in by_origins.items():
                    new.add(kind, fingerprint, merge(records) | {"origins": np.array(origins)})
        new.flush()
        os.fsync(handle)  # The new names must be durable before the old files go.
        for shard in inputs:
            shard.path.unlink(missing_ok=True)
        for path in old.damaged:
            path.rename(path.with_name(path.name + DAMAGED_SUFFIX))
        _remove_stale_drafts(folder)
        new.refresh()
        after = {"shards": len(new.shards), "bytes": sum(shard.size for shard in new.shards)}
        return before | after | {"damaged": len(old.damaged)}


def _remove_stale_drafts(folder: Path) -> None:
    for path in filter(is_draft, folder.iterdir()):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > STALE_DRAFT_SECONDS:
                path.unlink()


def _best_compilation(records: list[Record]) -> Record:
    return Compilation.from_records(records).to_record()


def _pruned(records: list[Record]) -> Record:
    """Drop each proof that Theorem 1 derives from another of its key."""
    evidence = Evidence.of(records)
    none = np.zeros(0, np.int64)
    unconstrained = Constraints(evidence.variables, Rows(np.zeros(1, np.int64), *[none] * 4))
    groups, kept = find_groups(unconstrained), {}
    for solution in range(len(evidence.solutions)):
        chosen, by_key = evidence.solutions.assignment(solution), defaultdict(list)
        for proof in evidence.stored_proofs(solution):
            by_key[proof.key].append(proof)
        kept[solution] = [
            proof for proofs in by_key.values() for proof in _independent(groups, chosen, proofs)
        ]
    return evidence.pack(kept, evidence.support.tallies)


def _independent(groups: np.ndarray, chosen: np.ndarray, proofs: list[Proof]) -> list[Proof]:
    if len(proofs) == 1:
        return proofs
    # A proof can only derive one that favours the solution more, so one pass in this order does.
    signs = (2.0 * chosen - 1) / 2 ** len(chosen).bit_length()  # so that masks cannot overflow
    order = sorted(
        range(len(proofs)), key=lambda at: (signs @ proofs[at].objective, -proofs[at].slack)
    )
    searched, kept = Proofs.empty(len(chosen)), []
    for at in order:
        proof = proofs[at]
        tolerance = load(proof.objective, 1.0, np.empty(len(chosen)))[1]
        allowed = max(PRUNING_ERROR_SHARE * tolerance, -proof.slack * 1.001)
        if not implied(groups, proof.objective, chosen, searched, allowed):
            searched.append(proof)
            kept.append(at)
    return [proofs[at] for at in sorted(kept)]
