"""`solve`, `solve_many` and a corpus drive one engine, and say the same."""

import numpy as np
import pytest

from amortize_cli import Amortizer, write_corpus
from tests import truth
from tests.corpora import solutions


@pytest.mark.parametrize("scheme", ["auto", "thm3"])
@pytest.mark.parametrize("sense", ["max", "min"])
def test_they_agree_with_each_other_and_with_enumeration(amortize, scheme, sense):
    """The scores have no ties, so there is one right answer. The corpus mixes the classes."""
    rng, sign, programs = np.random.default_rng(0), {"max": 1, "min": -1}[sense], []
    one_by_one, together = Amortizer(scheme), Amortizer(scheme)
    for draw in [truth.random_constraints, truth.structured_constraints] * 6:
        given = draw(rng)
        shape, feasible = (8, given.A.shape[1]), truth.feasible_set(given)
        masks = rng.choice([0, -1e7, -np.inf], shape, p=[0.8, 0.1, 0.1])
        objectives = sign * (rng.normal(size=shape) + masks)
        answers = together.solve_many(objectives, given, sense)
        for objective, answer in zip(objectives, answers, strict=True):
            truth.check(answer, objective, feasible, sense)
            programs.append((objective, given, answer))

    objectives, constraints, answers = zip(
        *(programs[at] for at in rng.permutation(96)), strict=True
    )
    write_corpus("c.parquet", objectives, constraints, sense=sense)
    amortize("run", "c.parquet", "--scheme", scheme, "--out=out", "--baseline-sample=0")
    alone = list(map(one_by_one.solve, objectives, constraints, [sense] * 96))
    for field in ("status", "active", "value", "bound"):
        expected = [np.asarray(getattr(answer, field)).tolist() for answer in answers]
        assert [np.asarray(getattr(answer, field)).tolist() for answer in alone] == expected
        assert solutions()[field] == expected
    assert set(solutions()["status"]) == {"optimal", "infeasible"}
