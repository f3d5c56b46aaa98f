"""Multi-label examples, and how the columns of ARFF tables become features and labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array, vstack

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.batches import Bags, Batch
from amortize_cli.infnet.readers.arff import Table
from amortize_cli.infnet.readers.text import line_error


@dataclass(frozen=True)
class Rows:
    features: csr_array
    labels: csr_array | None = None

    def __len__(self) -> int:
        return self.features.shape[0]

    def subset(self, rows: np.ndarray) -> Rows:
        return Rows(self.features[rows], None if self.labels is None else self.labels[rows])

    def gold(self) -> np.ndarray:
        if self.labels is None:
            raise ValueError("these examples have no labels")
        return self.labels.astype(bool).toarray()

    def batches(
        self, size: int, device: torch.device, rng: np.random.Generator | None = None
    ) -> Iterator[Batch]:
        order = rng.permutation(len(self)) if rng else np.arange(len(self))
        for start in range(0, len(self), size):
            rows = order[start : start + size]
            part = self.subset(rows)
            gold = None
            if part.labels is not None:
                gold = torch.as_tensor(part.labels.toarray(), device=device)
            mask = torch.ones(len(rows), 1, device=device)
            yield Batch(rows, Bags.of(part.features, device), mask, gold)


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, by name, and the scale of each feature.

    Dividing by the largest magnitude in training, unlike centring, keeps sparse rows sparse.
    """

    features: list[str]
    scales: list[float]
    labels: list[str]

    @classmethod
    def of(cls, tables: Sequence[Table], labels: list[str]) -> Schema:
        _labels(tables[0], labels)
        taken = set(_positions(tables[0], labels).values())
        features = [column for at, column in enumerate(tables[0].columns) if at not in taken]
        if not features:
            raise InputError(f"{tables[0].path} has labels only: add numeric or nominal features")
        values = vstack([_features(table, features) for table in tables])
        largest = abs(values).max(axis=0).toarray().ravel()
        return cls(features, np.where(largest > 0, largest, 1).tolist(), labels)

    def rows(self, tables: Sequence[Table], labelled: bool) -> Rows:
        features = vstack([_features(table, self.features) for table in tables], format="csr")
        features.data /= np.array(self.scales, dtype=np.float32)[features.indices]
        features.sort_indices()  # Sums then round alike in whatever order a file has its columns.
        if not labelled:
            return Rows(features)
        return Rows(features, vstack([_labels(each, self.labels) for each in tables], format="csr"))


def _positions(table: Table, names: list[str]) -> dict[str, int]:
    """Find those of `names` that the table has, in any letter case as long as only one fits."""
    wanted = set(names)
    found = {column: at for at, column in enumerate(table.columns) if column in wanted}
    spare = defaultdict(list)
    for at, column in enumerate(table.columns):
        if column not in wanted:
            spare[column.casefold()].append(at)
    for name in names:
        if name not in found and len(spare[name.casefold()]) == 1:
            found[name] = spare[name.casefold()].pop()
    return found


def _columns(table: Table, names: list[str], kind: str, remedy: str) -> csr_array:
    position = _positions(table, names)
    if absent := [name for name in names if name not in position]:
        if absent[0] in table.attributes:
            raise InputError(f"{table.path} gives the {kind} {absent[0]} another type: {remedy}")
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        raise InputError(f"{table.path} lacks the {kind} {absent[0]}{others}: {remedy}")
    return table.values[:, [position[name] for name in names]]


def _features(table: Table, names: list[str]) -> csr_array:
    values = _columns(table, names, "feature", "declare the attributes of the training file")
    np.nan_to_num(values.data, copy=False)
    values.eliminate_zeros()
    return values


def _labels(table: Table, names: list[str]) -> csr_array:
    values = _columns(table, names, "label", "declare each label as a {0,1} attribute")
    if len(wrong := np.flatnonzero(values.data != 1)):
        row = np.searchsorted(values.indptr, wrong[0], side="right") - 1
        name, value = names[values.indices[wrong[0]]], values.data[wrong[0]]
        problem = f"the label {name} is {'missing' if np.isnan(value) else f'{value:g}'}"
        raise line_error(table.path, table.lines[row], f"{problem}: write 0 or 1")
    return values
