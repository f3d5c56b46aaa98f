"""What a user would run on the scores of words. Each returns a pick for every word.

viterbi              NumPy, in batches of 64 sorted by length. It obeys BIO alone, so is not exact
viterbi_then_solver  the same, then a kept LP or MIP in HiGHS where a rule on roles is broken
edmonds              ufal.chu_liu_edmonds, in C++, with one root
"""

from __future__ import annotations

import re
from functools import cache

import numpy as np
from ufal.chu_liu_edmonds import chu_liu_edmonds

from benchmarks import peers
from benchmarks.blocks import Rows
from benchmarks.reference import Constraints
from benchmarks.words import Labels

CORE = re.compile(r"ARG[0-5A]")


@cache
def role_constraints(length: int, labels: Labels) -> Constraints:
    y, rows = (
        dict(zip(labels, np.arange(length * len(labels)).reshape(length, -1).T, strict=True)),
        Rows(),
    )
    for word in range(length):
        rows.one_of([column[word] for column in y.values()])
    for label, column in y.items():
        role = label[2:]
        if label.startswith("B-") and CORE.fullmatch(role):
            rows.add(column, upper=1)
        for word in range(length):
            if label.startswith("I-"):
                rows.add(
                    column[word],
                    [column[word - 1], y["B-" + role][word - 1]] if word else (),
                    upper=0,
                )
            elif label.startswith(("B-R-", "B-C-")):
                rows.add(
                    column[word],
                    y.get("B-" + role[2:], [])[: word if role[0] == "C" else length],
                    upper=0,
                )
    given = rows.block(np.empty((0, length * len(labels)))).constraints
    return Constraints(given.A, given.lb, given.ub)


def obeys_role_rules(tags: list[str]) -> bool:
    begun = [tag[2:] for tag in tags if tag[0] == "B"]
    return not any(
        (CORE.fullmatch(role) and role in begun[:at])
        or (role.startswith("R-") and role[2:] not in begun)
        or (role.startswith("C-") and role[2:] not in begun[:at])
        for at, role in enumerate(begun)
    )


def viterbi(scores: list[np.ndarray], labels: Labels) -> list[np.ndarray]:
    inside = np.array([at for at, label in enumerate(labels) if label[0] == "I"])
    begin = np.array([labels.index("B" + labels[at][1:]) for at in inside])
    order, paths = np.argsort([-len(s) for s in scores]), [np.empty(0)] * len(scores)
    for batch in np.split(order, range(64, len(order), 64)):
        lengths = np.array([len(scores[at]) for at in batch])
        best = np.zeros((lengths[0], len(batch), len(labels)))
        for slot, at in enumerate(batch):
            best[: lengths[slot], slot] = scores[at]
        best[0][:, inside] = -np.inf
        for word in range(1, len(best)):
            before = np.repeat(best[word - 1].max(axis=1, keepdims=True), len(labels), axis=1)
            before[:, inside] = np.maximum(best[word - 1][:, inside], best[word - 1][:, begin])
            best[word] += before
        path, slots, begin_of = best.argmax(axis=2), np.arange(len(batch)), np.full(len(labels), -1)
        begin_of[inside] = begin
        for word in range(len(best) - 1, 0, -1):
            tag, other = path[word], begin_of[path[word]]
            stays = best[word - 1, slots, tag] > best[word - 1, slots, other]
            path[word - 1] = np.where(
                (other >= 0) & (word < lengths), np.where(stays, tag, other), path[word - 1]
            )
        for slot, at in enumerate(batch):
            paths[at] = path[: lengths[slot], slot]
    return paths


def viterbi_then_solver(scores: list[np.ndarray], labels: Labels) -> list[np.ndarray]:
    paths = viterbi(scores, labels)
    for at, (c, path) in enumerate(zip(scores, paths, strict=True)):
        if not obeys_role_rules([labels[tag] for tag in path]):
            y = peers.lp_then_mip(c.ravel().astype(float), role_constraints(len(c), labels))
            paths[at] = y.reshape(c.shape).argmax(axis=1)
    return paths


def edmonds(scores: list[np.ndarray], _: Labels) -> list[np.ndarray]:
    trees = []
    for c in scores:
        square = np.full((len(c) + 1,) * 2, np.nan)
        square[1:] = c
        square[1:, 0] -= 1 + len(c) * np.ptp(c)  # so dear that only one word takes the root
        trees.append(np.array(chu_liu_edmonds(square)[0][1:]))
    return trees
