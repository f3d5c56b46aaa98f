"""The training loop, on one weight that counts its steps."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch import nn

from amortize_cli.base.errors import AmortizeError
from amortize_cli.infnet.epochs import PhaseResult, Trainer
from amortize_cli.infnet.multilabel.data import Rows
from amortize_cli.infnet.settings import Phase

ONE_ROW = Rows(csr_array(np.ones((1, 1), dtype=np.float32)))


def run(phase, peak=0, dev=ONE_ROW, replay=None, keep_start=False, loss=0.0):
    """Return the weight that was kept and the epochs that ran. The score is best at `peak`."""
    counter, messages = nn.Linear(1, 1, bias=False), []
    counter.weight.data.zero_()

    def step(batch):
        counter.weight.data += 1
        return loss

    rng = np.random.default_rng(0)
    trainer = Trainer(ONE_ROW, dev, torch.device("cpu"), rng, messages.append, replay or {})
    trainer.run(
        "local", phase, counter, step, lambda _: -abs(counter.weight.item() - peak), keep_start
    )
    return counter.weight.item(), len(messages)


def test_it_stops_when_patience_runs_out_and_restores_the_best_epoch():
    assert run(Phase(epochs=50, patience=2), peak=3) == (3, 5)


def test_the_starting_weights_compete_only_when_asked():
    assert run(Phase(patience=2)) == (1, 3)
    assert run(Phase(patience=2), keep_start=True) == (0, 2)


def test_without_dev_it_replays_the_chosen_epochs():
    replay = {"local": PhaseResult(epochs=4, dev_score=0, seconds=0)}
    assert run(Phase(epochs=9, patience=1), dev=None, replay=replay) == (4, 4)
    assert run(Phase(epochs=9, patience=1), dev=None) == (9, 9)


def test_the_average_is_kept_but_training_goes_on_from_the_raw_weights():
    weight, _ = run(Phase(epochs=3, averaging=0.5), dev=None)
    assert weight == pytest.approx((1 * 1 + 2 * 2 + 4 * 3) / (1 + 2 + 4))


def test_divergence_names_the_setting():
    with pytest.raises(AmortizeError, match=r"lower local\.learning_rate"):
        run(Phase(), loss=float("nan"))
