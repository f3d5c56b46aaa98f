"""Timing the peers on one corpus, and collecting the optima that our answers are held to."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.peers import Gains, Peer, models_built
from benchmarks.reference import Instance, read

MOST_PROGRAMS = 20_000  # enough to time any peer, and a large corpus is slow to read


@dataclass(frozen=True)
class Timing:
    microseconds: float  # of processor time, for each program
    gains: Gains


@dataclass(frozen=True)
class Race:
    timings: dict[str, Timing]  # by peer
    optima: dict[int, float]  # row of the corpus -> the best value that any peer found

    def fastest(self, among: Iterable[str] | None = None) -> str:
        return min(among or self.timings, key=lambda name: self.timings[name].microseconds)


def race(corpus: Path, peers: Mapping[str, Peer], seconds: float) -> Race:
    return race_on(list(itertools.islice(read(corpus), MOST_PROGRAMS)), peers, seconds)


def race_on(instances: Sequence[Instance], peers: Mapping[str, Peer], seconds: float) -> Race:
    """The peers share their models, so a later one finds the LPs warm. That is in its favour."""
    # A peer that runs out of time has then solved a fair sample.
    mixed = [instances[at] for at in np.random.default_rng(0).permutation(len(instances))]
    with models_built({one.constraints for one in instances}):
        timings = {name: _time(peer, mixed, seconds) for name, peer in peers.items()}
    optima = {}
    for one in instances:
        if gains := [t.gains[one.row] for t in timings.values() if one.row in t.gains]:
            optima[one.row] = one.sign * max(gains)
    return Race(timings, optima)


def _time(peer: Peer, instances: Sequence[Instance], seconds: float) -> Timing:
    gains: Gains = {}
    start = time.process_time()
    for found in peer(instances):
        gains |= found
        if time.process_time() - start > seconds:
            break
    return Timing(1e6 * (time.process_time() - start) / len(gains), gains)
