"""What a folder holds of one class, in brief, so that a run does not store it again.

A run that may not read some records learns their content anew, and would pile up copies.
"""

from __future__ import annotations

import numpy as np
import xxhash

from amortize_cli.cache.evidence import Evidence, is_full
from amortize_cli.cache.proofs import Proof
from amortize_cli.cache.shard import Record
from amortize_cli.cache.support import Support, tallies_in_brief


class Held:
    def __init__(self, records: list[Record], not_to_repeat: list[Record]) -> None:
        """All `records` count towards the limits of the class."""
        self._proof_count = sum(len(record["proof_key"]) for record in records)
        self._support_is_full = _support(records).full
        self._support = _support(not_to_repeat)
        digests: list[int] = []
        if not_to_repeat:
            evidence = Evidence.of(not_to_repeat)
            for solution in range(len(evidence.solutions)):
                active = evidence.solutions.active(solution)
                for proof in evidence.stored_proofs(solution):
                    # A proof with a margin makes the same one without it needless.
                    digests += {_digest(active, proof), _digest(active, proof._replace(slack=0))}
        self._digests = np.sort(np.array(digests, np.uint64))

    def news(self, record: Record) -> Record | None:
        """Return the part of a record that is not held, and for which there is room."""
        evidence, proofs = Evidence.of([record]), {}
        has_room = not is_full(self._proof_count, evidence.variables)
        for solution in range(len(evidence.solutions) if has_room else 0):
            active, own = evidence.solutions.active(solution), evidence.stored_proofs(solution)
            if new := [proof for proof in own if not self._holds(_digest(active, proof))]:
                proofs[solution] = new
        tallies = [] if self._support_is_full else evidence.support.tallies
        tallies = list(filter(self._support.would_gain, tallies))
        return evidence.pack(proofs, tallies) if proofs or tallies else None

    def _holds(self, digest: int) -> bool:
        at = self._digests.searchsorted(np.uint64(digest))
        return bool(at < len(self._digests) and self._digests.item(at) == digest)


def _support(records: list[Record]) -> Support:
    return Support([tally for each in records for tally in tallies_in_brief(each["tally_span"])])


def _digest(active: np.ndarray, proof: Proof) -> int:
    margin = np.float64(proof.slack if proof.slack > 0 else 0)
    content = active.tobytes() + proof.objective.tobytes() + margin.tobytes()
    return xxhash.xxh3_64_intdigest(content, seed=proof.key % 2**64)
