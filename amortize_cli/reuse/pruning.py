"""Merging the evidence of a class for a compaction, without the proofs that others imply."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from amortize_cli.cache.evidence import Evidence
from amortize_cli.cache.proofs import Proof, Proofs
from amortize_cli.cache.shard import Record
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.problem.groups import find_groups
from amortize_cli.proof.tolerance import tolerance_of
from amortize_cli.reuse.scan import implied

# A proof replaces another only if it errs by no more than this share of the other's tolerance.
PRUNING_ERROR_SHARE = 0.25


def pruned(records: list[Record]) -> Record:
    """Drop each proof that Theorem 1 derives from another of its key."""
    evidence = Evidence.of(records)
    unconstrained = Constraints(evidence.variables, Rows.none())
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
        tolerance = tolerance_of(proof.objective)
        allowed = max(PRUNING_ERROR_SHARE * tolerance, -proof.slack * 1.001)
        if not implied(groups, proof.objective, chosen, searched, allowed):
            searched.append(proof)
            kept.append(at)
    return [proofs[at] for at in sorted(kept)]
