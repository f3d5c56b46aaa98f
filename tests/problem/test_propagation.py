"""What the rows force, before any objective is seen."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer


def test_a_long_chain_of_implications_is_followed_to_its_end():
    n, order = 6000, np.random.default_rng(0).permutation(6000)
    chain = sparse.vstack([sparse.eye(n - 1, n) - sparse.eye(n - 1, n, 1), sparse.eye(1, n, n - 1)])
    constraints = LinearConstraint(chain.tocsr()[:, order], np.append(np.zeros(n - 1), 1), np.inf)
    answer = Amortizer().solve(-np.ones(n), constraints)
    assert (answer.value, answer.source) == (-n, "relaxation")
