"""What a user would run for the k best.

by_cuts      tuned CP-SAT on one kept model, which gains an exclusion cut after each answer
best_paths   k-best Viterbi in Numba. It obeys BIO alone, so is not exact
best_trees   Lawler's partition around ufal.chu_liu_edmonds
"""

from __future__ import annotations

import heapq
import itertools
import math
import time
from typing import NamedTuple

import numba
import numpy as np
from ortools.sat.python import cp_model

from benchmarks import peers, word_peers
from benchmarks.reference import Constraints
from benchmarks.words import Labels


class Ranking(NamedTuple):
    values: list[float]
    seconds: float  # of processor time for all k, each rank not reached at the pace of the fastest


def by_cuts(c: np.ndarray, k: Constraints, count: int, distance: int, seconds: float) -> Ranking:
    model = peers.cpsat_model(k)[0].clone()
    y = [model.get_bool_var_from_proto_index(j) for j in range(len(c))]
    model.maximize(cp_model.LinearExpr.weighted_sum(y, c.tolist()))
    solver, has_one_size = peers.tuned_solver(), _has_one_size(k)
    values: list[float] = []
    times: list[float] = []
    while len(values) < count and (not times or sum(times) < seconds):
        start, status = time.process_time(), solver.solve(model)
        if status == cp_model.INFEASIBLE:
            times.append(time.process_time() - start)
            count = len(values)
            break
        if status != cp_model.OPTIMAL:
            raise RuntimeError("CP-SAT found no optimum")
        x = np.array(list(solver.response_proto.solution))
        if has_one_size:  # The short cut is then the same, and faster.
            kept = cp_model.LinearExpr.sum([y[j] for j in np.flatnonzero(x)])
            model.add(kept <= int(x.sum()) - math.ceil(distance / 2))
        else:
            changed = cp_model.LinearExpr.weighted_sum(y, (1 - 2 * x).tolist())
            model.add(changed >= distance - int(x.sum()))
        values.append(float(c @ x))
        times.append(time.process_time() - start)
    # CP-SAT rounds the objective, and so may find nearly equal answers out of order.
    return Ranking(sorted(values, reverse=True), sum(times) + (count - len(values)) * min(times))


def _has_one_size(k: Constraints) -> bool:
    counts_all = (k.matrix == 1).sum(axis=1) == k.matrix.shape[1]
    return bool((counts_all & (k.lower == k.upper)).any()) or peers.one_hot_groups(k) is not None


def best_paths(
    scores: list[np.ndarray], labels: Labels, count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each sentence's values, which are -inf beyond its last, and paths."""
    begin = np.array([labels.index("B" + tag[1:]) if tag[0] == "I" else -1 for tag in labels])
    return [_best_paths(c, begin, count) for c in scores]


@numba.njit(cache=True)
def _best_paths(c: np.ndarray, begin: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A state is tag * count + rank. Tags that may follow any other share one list of the best."""
    words, tags = c.shape
    before, now = np.full(tags * count, -np.inf), np.full(tags * count, -np.inf)
    back = np.empty((words, tags * count), np.int32)
    top, top_states = np.full(count, -np.inf), np.zeros(count, np.int32)
    top[0] = 0
    for word in range(words):
        for tag in range(tags):
            score, first = c[word, tag], tag * count
            if begin[tag] < 0:
                for rank in range(count):
                    now[first + rank] = top[rank] + score
                    back[word, first + rank] = top_states[rank]
                continue
            stay, enter = first, begin[tag] * count
            for rank in range(count):
                stays = before[stay] > before[enter]
                state = stay if stays else enter
                now[first + rank], back[word, first + rank] = before[state] + score, state
                stay, enter = stay + stays, enter + 1 - stays
        top[:] = -np.inf
        for tag in range(tags):
            for state in range(tag * count, (tag + 1) * count):
                if now[state] <= top[-1]:
                    break
                at = count - 1
                while at and top[at - 1] < now[state]:
                    top[at], top_states[at] = top[at - 1], top_states[at - 1]
                    at -= 1
                top[at], top_states[at] = now[state], state
        before, now = now, before
    paths = np.zeros((count, words), np.int32)
    for rank in range(count):
        state = top_states[rank]
        for word in range(words - 1, -1, -1):
            paths[rank, word], state = state // count, back[word, state]
    return top, paths


def best_trees(scores: np.ndarray, count: int) -> list[float]:
    c, words = scores.astype(float), np.arange(len(scores))
    penalty, order = 1 + len(c) * np.ptp(c), itertools.count()
    waiting: list[tuple] = []

    def offer(banned: np.ndarray) -> None:
        (heads,) = word_peers.edmonds([c - penalty * banned], ())
        if not banned[words, heads].any():
            heapq.heappush(waiting, (-c[words, heads].sum(), next(order), heads, banned))

    offer(np.zeros(c.shape, bool))
    values = []
    while waiting:
        cost, _, heads, banned = heapq.heappop(waiting)
        values.append(-cost)
        if len(values) == count:
            break
        for word in np.flatnonzero((~banned).sum(axis=1) > 1):
            without = banned.copy()
            without[word, heads[word]] = True
            offer(without)
            banned[word] = np.arange(c.shape[1]) != heads[word]
    return values
