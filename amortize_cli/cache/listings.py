"""The records that list the programs of each origin."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import xxhash

from amortize_cli.cache.evidence import Evidence
from amortize_cli.cache.origins import is_traced
from amortize_cli.cache.shard import origins_of
from amortize_cli.cache.store import Store

MAX_HASHES_IN_A_RECORD = 1 << 20


def add_listing(store: Store, origin: int, hashes: np.ndarray) -> None:
    """Such a record has no class, and is filed under a hash of its content."""
    for start in range(0, len(hashes), MAX_HASHES_IN_A_RECORD):
        some = hashes[start : start + MAX_HASHES_IN_A_RECORD]
        key = xxhash.xxh3_128_digest(np.append(some, origin).tobytes())
        store.add("programs", key, {"origins": np.array([origin]), "hashes": some})


def listed_programs(store: Store, from_proofs: bool) -> dict[int, np.ndarray]:
    """Return the distinct program hashes of each origin.

    `from_proofs` adds those of untraced records, for which it reads all the evidence. An
    origin whose proofs cannot all be read gets no list, so that no measurement uses it.
    """
    found, unknown = defaultdict(list), set()
    for key in store.fingerprints("programs"):
        for record in store.read("programs", key):
            found[origins_of(record)[0]].append(record["hashes"])
    for fingerprint in store.fingerprints("evidence") if from_proofs else ():
        for record in store.read("evidence", fingerprint):
            if not is_traced(origins := origins_of(record)):
                evidence = Evidence.of([record])
                found[origins[0]] += evidence.proof_hashes()
                if evidence.has_lost_proofs:
                    unknown.add(origins[0])
    return {
        own: _distinct(arrays) for own, arrays in found.items() if arrays and own not in unknown
    }


def _distinct(arrays: list[np.ndarray]) -> np.ndarray:
    # For so many numbers, np.unique is many times slower than sorting them.
    hashes = np.sort(np.concatenate(arrays))
    return hashes[np.append(True, hashes[1:] != hashes[:-1])]
