"""Valid tags and trees, by the definitions alone. Nothing here uses the code under test."""

import itertools
import re

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

ROLES = ["ARG0", "ARG1", "ARGM-TMP", "V", "R-ARG0", "R-ARGM-TMP", "C-ARG1", "C-V", "C-ARG2"]
ROLE_LABELS = ["O", *(part + role for role in ROLES for part in ("B-", "I-"))]


def is_valid(tags, labels, rules, forbidden=(), at_most_once=()):
    edged = [None, *tags, None]
    if any(pair in forbidden for pair in itertools.pairwise(edged)):
        return False
    begun = [tag[2:] for tag in tags if tag[:2] in ("B-", "S-", "U-")]
    if any((tags if name in labels else begun).count(name) > 1 for name in at_most_once):
        return False
    if rules == "none":
        return True
    has_ends = any(label[:2] in ("E-", "L-", "S-", "U-") for label in labels)
    span = r"B-(\S+) (I-\2 )*[EL]-\2 |[SU]-\S+ " if has_ends else r"B-(\S+) (I-\2 )*"
    if not re.fullmatch(f"(O |{span})*", "".join(f"{tag} " for tag in tags)):
        return False
    return rules == "bio" or not any(
        (re.fullmatch(r"A(RG)?\d", role) and role in begun[:at])
        or (role[:2] == "R-" and role[2:] not in begun)
        or (role[:2] == "C-" and role[2:] not in begun[:at])
        for at, role in enumerate(begun)
    )


def one_hot(picks, width):
    return tuple(int(option == pick) for pick in picks for option in range(width))


def taggings(length, labels, rules, **own):
    return [
        one_hot(picks, len(labels))
        for picks in itertools.product(range(len(labels)), repeat=length)
        if is_valid([labels[pick] for pick in picks], labels, rules, **own)
    ]


def is_tree(heads, many_roots):
    reached = {0}
    for _ in heads:
        reached |= {word for word, head in enumerate(heads, 1) if head in reached}
    return len(reached) == len(heads) + 1 and (many_roots or list(heads).count(0) <= 1)


def trees(length, many_roots):
    every = itertools.product(range(length + 1), repeat=length)
    return [one_hot(heads, length + 1) for heads in every if is_tree(heads, many_roots)]


def role_rows(length, labels):
    """The rules `srl` on BIO labels."""
    variables = np.arange(length * len(labels)).reshape(length, -1)
    column = dict(zip(labels, variables.T.tolist(), strict=True))
    rows = [(own.tolist(), [], 1, 1) for own in variables]
    for label, own in column.items():
        if re.fullmatch(r"B-ARG[\dA]", label):
            rows.append((own, [], 0, 1))
        for word in range(length):
            if label[:2] == "I-":
                before = [own[word - 1], column["B" + label[1:]][word - 1]] if word else []
                rows.append(([own[word]], before, -np.inf, 0))
            elif label[:4] in ("B-R-", "B-C-"):
                base = column.get("B-" + label[4:], [])
                rows.append(([own[word]], base[:word] if label[2] == "C" else base, -np.inf, 0))
    matrix = sparse.lil_array((len(rows), variables.size))
    for at, (plus, minus, _, _) in enumerate(rows):
        matrix[at, plus], matrix[at, minus] = 1, -1
    return LinearConstraint(matrix.tocsr(), [row[2] for row in rows], [row[3] for row in rows])


def padded(items, filling=np.nan):
    """Return the batch, and its lengths."""
    batch = np.full((len(items), *np.max([item.shape for item in items], axis=0)), filling)
    for row, item in zip(batch, items, strict=True):
        row[tuple(map(slice, item.shape))] = item
    return batch, np.array([len(item) for item in items])
