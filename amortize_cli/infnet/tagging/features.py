"""What the tagger knows about a token: its spelling, its cluster and its word vector."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

AFFIX_LENGTHS = (1, 2, 3, 4)
CLUSTER_DEPTHS = (2, 4, 6, 8, 10, 12, 16)
# Rarer features are left out, so that training meets unknown words too.
LEAST_COUNT = 2

_URL = re.compile(r"(?:https?://|www\.)(?:www\.)?([^/]*)")
_STRETCHED = re.compile(r"(.)\1{2,}")
_REPEATED = re.compile(r"(.)\1+")


def spelling_features(token: str) -> list[str]:
    lower = token.lower()
    kinds = "".join(
        "A" if each.isupper() else "a" if each.isalpha() else "0" if each.isdigit() else each
        for each in token
    )
    features = [f"word={lower}", "shape=" + _REPEATED.sub(r"\1", kinds), f"initial={kinds[0]}"]
    features += [f"has={kind}" for kind in sorted(set(kinds))]
    for length in AFFIX_LENGTHS:
        if length <= len(lower):
            features += [f"prefix={lower[:length]}", f"suffix={lower[-length:]}"]
    return features


def listed_form(token: str, words: Container[str]) -> str | None:
    """Return the spelling under which a word list has `token`, trying the closest first."""
    lower = token.lower()
    forms = [token, lower]
    # The placeholders of the CMU Twitter clusters.
    if lower.startswith("@") and len(lower) > 1:
        forms.append("<@MENTION>")
    if url := _URL.match(lower):
        forms.append(f"<URL-{url[1]}>")
    forms += [_STRETCHED.sub(r"\1\1", lower), _STRETCHED.sub(r"\1", lower)]
    forms.append("".join(filter(str.isalnum, lower)))
    return next((form for form in forms if form in words), None)


def cluster_features(path: str) -> list[str]:
    prefixes = [path[:depth] for depth in CLUSTER_DEPTHS if depth < len(path)]
    return [f"cluster={prefix}" for prefix in [*prefixes, path]]


@dataclass(frozen=True)
class Vocabulary:
    """The names of the features, each word's cluster, and the words that have a vector."""

    features: list[str]
    clusters: dict[str, str] = field(default_factory=dict)
    vector_words: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, tokens: Iterable[str], clusters: dict[str, str], vector_words: list[str]
    ) -> Vocabulary:
        describer = cls([], clusters)
        counts: Counter[str] = Counter()
        for token, count in Counter(tokens).items():
            counts.update(dict.fromkeys(describer.describe(token), count))
        frequent = sorted(name for name, count in counts.items() if count >= LEAST_COUNT)
        return cls(frequent or sorted(counts), clusters, vector_words)

    def describe(self, token: str) -> list[str]:
        form = listed_form(token, self.clusters)
        cluster = cluster_features(self.clusters[form]) if form else ["cluster=none"]
        return spelling_features(token) + cluster

    def feature_rows(self, tokens: Sequence[str]) -> csr_array:
        """Return a row of ones for each token, after an empty first row that pads sentences."""
        index = self._feature_index
        rows = [[index[name] for name in self.describe(token) if name in index] for token in tokens]
        starts = np.cumsum([0, 0, *map(len, rows)])
        columns = np.array([column for row in rows for column in row], dtype=np.int64)
        ones = np.ones(len(columns), dtype=np.float32)
        return csr_array((ones, columns, starts), shape=(len(tokens) + 1, len(self.features)))

    def vector_rows(self, tokens: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """Return rows as `feature_rows` does: zeros for padding and for unlisted words."""
        rows = np.zeros((len(tokens) + 1, vectors.shape[1]), dtype=np.float32)
        for row, token in enumerate(tokens, 1):
            if form := listed_form(token, self._vector_index):
                rows[row] = vectors[self._vector_index[form]]
        return rows

    @cached_property
    def _feature_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.features)}

    @cached_property
    def _vector_index(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vector_words)}
