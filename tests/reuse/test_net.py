"""The scheme that answers by an inference network."""

import numpy as np

from amortize_cli import Amortizer
from tests.classes import labels_with_conflicts
from tests.corpora import highs_optimum, obeys


def test_the_network_answers_feasibly_with_a_true_bound():
    rng, amortizer = np.random.default_rng(0), Amortizer("net", support=20)
    constraints = labels_with_conflicts(rng)
    objectives = rng.random((60, 120))
    objectives[40:, 0] = -np.inf
    answers = amortizer.solve_many(objectives, constraints)
    optima = np.array([highs_optimum(objective, constraints) for objective in objectives])
    by_net = answers.sources == "net"
    assert by_net[20:].any() and not by_net[:20].any()
    assert set(answers.statuses[by_net]) == {"feasible"}
    assert all(obeys(x, constraints) for x in answers.x)
    assert (answers.values <= optima + 1e-9).all() and (optima <= answers.bounds + 1e-9).all()
    assert not answers.x[40:, 0].any()
