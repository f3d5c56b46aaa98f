"""The structured hinge and its gradient, against enumeration."""

import itertools
import re
import runpy
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import AmortizeError, Amortizer, InputError, SettingsError
from amortize_cli.structures import Clusters, Ordering, Tags, Tree
from amortize_cli.training import hinge_loss, pyepo_model
from tests.corpora import ROOT
from tests.relations import TEMPORAL, partitions, permutations, relatings

torch = pytest.importorskip("torch")

BIO, LONGEST = Tags(["O", "B-X", "I-X"]), 4
LENGTHS = np.array([4, 2, 0, 3, 1, 4, 4, 3])


@cache
def taggings(length):
    every = itertools.product(range(3), repeat=length)
    return [tags for tags in every if (0, 2) not in itertools.pairwise((0, *tags))]


@cache
def trees(length):
    def reaches_root(heads, node):
        for _ in heads:
            node = node and heads[node - 1]
        return node == 0

    every = itertools.product(range(length + 1), repeat=length)
    rooted = (heads for heads in every if heads.count(0) == min(length, 1))
    return [heads for heads in rooted if all(reaches_root(heads, head) for head in heads)]


CANDIDATES = {
    BIO: taggings,
    Tree(): trees,
    Clusters(): partitions,
    Ordering(): permutations,
    TEMPORAL: relatings,
}
STRUCTURES = pytest.mark.parametrize(
    "structure", CANDIDATES, ids=["tags", "tree", "clusters", "order", "temporal"]
)


def marks(structure, labels):
    """The entries of an item's padded logits that these labels earn."""
    labels, marked = np.array(labels, int), np.zeros(structure.shape(LONGEST), bool)
    if structure == Clusters():
        marked[: len(labels), : len(labels)] = labels[:, None] == labels
        np.fill_diagonal(marked, False)
    else:
        marked[*(labels >= 0).nonzero(), labels[labels >= 0]] = True
    return marked


def example(structure, seed, filler=np.nan, gold_filler=-100):
    """Return logits with -inf masks and with `filler` in all that is unused, and gold twice."""
    rng = np.random.default_rng(seed)
    logits = np.full((len(LENGTHS), *structure.shape(LONGEST)), filler)
    gold, golds = np.full((len(LENGTHS), *structure.labels_shape(LONGEST)), gold_filler), []
    for item, length in enumerate(LENGTHS):
        every = CANDIDATES[structure](length)
        golds.append(own := np.array(every[rng.integers(len(every))], int))
        gold[item][(own >= 0).nonzero()] = own[own >= 0]
        is_used = np.any([marks(structure, labels) for labels in every], 0)
        is_used[:1] |= structure == BIO and length > 0
        is_gold = marks(structure, own)
        scores = rng.normal(size=is_used.shape) + 3 * is_gold * (item % 3 == 0)
        scores[(rng.random(scores.shape) < 0.1) & ~is_gold] = -np.inf
        logits[item][is_used] = scores[is_used]
    return logits, gold, golds


def enumerated(structure, logits, golds, admits=lambda labels: True):
    losses, gradient = [], np.zeros(logits.shape)
    for item, own in enumerate(golds):
        gold = marks(structure, own)
        rivals = [
            gold,
            *(marks(structure, y) for y in CANDIDATES[structure](len(own)) if admits(y)),
        ]
        # A wrong label changes two marks, and so does a wrong link.
        values = [logits[item][rival].sum() + (rival != gold).sum() / 2 for rival in rivals]
        losses.append(max(values) - values[0])
        gradient[item] = rivals[np.argmax(values)].astype(int) - gold
    return np.array(losses), gradient


def hinge(logits, *arguments, amortizer=None, dtype=torch.float64, **options):
    tensor = torch.tensor(logits, dtype=dtype, requires_grad=True)
    before = tensor.detach().clone()
    losses = hinge_loss(amortizer or Amortizer(), tensor, *arguments, reduction="none", **options)
    losses.sum().backward()
    assert torch.allclose(tensor, before, 0, 0, equal_nan=True)
    return losses.detach().numpy(), tensor.grad.double().numpy()


@STRUCTURES
@pytest.mark.parametrize(
    ("scheme", "filler", "gold_filler"),
    [("auto", np.nan, -100), ("auto", np.inf, -1), ("auto", -np.inf, 999), ("thm1", 50.0, 1)],
)
def test_value_and_gradient_are_those_of_enumeration(structure, scheme, filler, gold_filler):
    logits, gold, golds = example(structure, abs(gold_filler), filler, gold_filler)
    losses, gradient = hinge(logits, gold, structure, LENGTHS, amortizer=Amortizer(scheme))
    expected, expected_gradient = enumerated(structure, logits, golds)
    assert losses == pytest.approx(expected) and expected.any()
    assert (gradient == expected_gradient).all()


@STRUCTURES
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_short_floats_do_not_round_the_cost_away(structure, dtype):
    logits, gold, golds = example(structure, 0)
    logits = torch.tensor(logits * 2000).to(dtype).double().numpy()
    losses, _ = hinge(logits, torch.tensor(gold), structure, torch.tensor(LENGTHS), dtype=dtype)
    assert losses.dtype == np.float32
    assert losses == pytest.approx(enumerated(structure, logits, golds)[0], abs=0.01)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_cost_decides_between_large_equal_logits(dtype):
    losses, gradient = hinge(np.full((1, 1, 2), 8192.0), [[0]], Tags(["a", "b"]), dtype=dtype)
    assert (losses.tolist(), gradient.tolist()) == ([1], [[[-1, 1]]])


@pytest.mark.parametrize("is_lazy", [False, True])
def test_own_rows_bind_the_rival_and_gold_may_break_them(is_lazy):
    def one_span(length):
        return LinearConstraint([np.tile([0, 1, 0], length)], ub=1)

    def lazy(x):
        return one_span(len(x) // 3) if x[1::3].sum() > 1 else None

    logits, gold, golds = example(BIO, 2)
    assert any((own == 1).sum() > 1 for own in golds)
    given = {"structure": BIO, "lazy": lazy} if is_lazy else {"structure": [BIO, one_span]}
    losses, gradient = hinge(logits, gold, lengths=LENGTHS, **given)
    expected = enumerated(BIO, logits, golds, lambda tags: tags.count(1) <= 1)
    assert losses == pytest.approx(expected[0]) and (gradient == expected[1]).all()
    assert losses != pytest.approx(enumerated(BIO, logits, golds)[0])


@pytest.mark.parametrize(
    ("structure", "gold"),
    [(BIO, [0, 2, 2, 0]), (Tree(), [2, 1, 0, 0]), (Ordering(), np.eye(4, k=3) - np.tri(4))],
)
def test_gold_that_breaks_the_rules_never_gives_a_negative_loss(structure, gold):
    logits = np.array([9.0, 0.0])[:, None] * marks(structure, gold).ravel()
    losses, gradient = hinge(logits.reshape(2, *structure.shape(4)), [gold, gold], structure)
    assert losses[0] == 0 and not gradient[0].any()
    assert losses[1] > 0 and gradient[1].any()


def test_an_approximate_scheme_gives_a_loss_between_zero_and_the_true_one():
    rng, amortizer = np.random.default_rng(0), Amortizer("thm3", eps=0.9)
    logits, gold = rng.normal(size=(40, 4, 3)), np.tile([1, 2, 0, 1], (40, 1))
    logits[::2] += 3 * marks(BIO, gold[0])
    losses, exact = hinge(logits, gold, BIO, amortizer=amortizer)[0], hinge(logits, gold, BIO)[0]
    assert (losses >= 0).all() and (losses <= exact + 1e-9).all() and (losses < exact - 0.1).any()


def test_reductions_are_over_items_and_logits_may_be_any_view():
    logits, gold, _ = example(BIO, 0)
    losses, amortizer = hinge(logits, gold, BIO, LENGTHS)[0], Amortizer()
    view = torch.tensor(logits.transpose(1, 2, 0).copy()).permute(2, 0, 1)
    mean = hinge_loss(amortizer, view, gold, BIO, LENGTHS)
    assert mean.shape == () and mean.item() == pytest.approx(losses.mean())
    total = hinge_loss(amortizer, view, gold, BIO, LENGTHS, reduction="sum")
    assert total.item() == pytest.approx(losses.sum())


@STRUCTURES
@pytest.mark.parametrize(("items", "length"), [(0, 3), (2, 0)])
def test_an_empty_batch_has_no_loss(structure, items, length):
    gold = np.zeros((items, *structure.labels_shape(length)), int)
    losses, _ = hinge(np.zeros((items, *structure.shape(length))), gold, structure)
    assert losses.tolist() == [0] * items


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@STRUCTURES
def test_the_loss_stays_on_the_device_of_the_logits(structure):
    logits, gold, golds = example(structure, 0)
    tensor = torch.tensor(logits, device="cuda", requires_grad=True)
    gold, lengths = torch.tensor(gold).cuda(), torch.tensor(LENGTHS).cuda()
    loss = hinge_loss(Amortizer(), tensor, gold, structure, lengths, reduction="sum")
    loss.backward()
    losses, gradient = enumerated(structure, logits, golds)
    assert loss.is_cuda and loss.item() == pytest.approx(losses.sum())
    assert (tensor.grad.cpu().numpy() == gradient).all()


@pytest.mark.parametrize(
    ("structure", "gold", "message"),
    [
        (BIO, [0, 3, 0], r"entry \[0, 1\] is 3; that is out of range"),
        (BIO, [0, 0, -100], "pass lengths"),
        (BIO, [0, 0.5, 0], "whole numbers"),
        (BIO, [0, np.nan, 0], "out of range"),
        (BIO, [0, 0], r"has the shape \(1, 2\)"),
        (BIO, ["O", "O", "O"], "numbers of the labels"),
        (Tree(), [0, 1, 4], "out of range"),
        (Tree(), [0, 2, 1], "its own head"),
        (Clusters(), [0, -1, -1], "labels from 0"),
        (Ordering(), np.full((3, 3), 2), r"entry \[0, 0, 1\] is 2"),
    ],
)
def test_bad_gold_gets_one_line(structure, gold, message):
    with pytest.raises(InputError, match=f"^gold: .*{message}"):
        hinge(np.zeros((1, *structure.shape(3))), [gold], structure)


def test_a_gold_head_may_not_lie_in_the_padding():
    with pytest.raises(InputError, match="out of range"):
        hinge(np.zeros((1, 3, 4)), [[0, 3, 0]], Tree(), [2])


@STRUCTURES
def test_gold_that_is_masked_is_refused(structure):
    own = CANDIDATES[structure](LONGEST)[0]
    with pytest.raises(InputError, match="do not mask gold"):
        hinge(np.where(marks(structure, own), -np.inf, 0)[None], [own], structure)


def test_an_infeasible_item_is_refused():
    logits = np.array([[[0, 0, 0]], [[-np.inf, -np.inf, 0]]])
    with pytest.raises(InputError, match="item 1 has no feasible structure"):
        hinge(logits, [[0], [2]], BIO)


def test_other_bad_arguments_get_one_line():
    logits, gold, amortizer = torch.zeros(1, 2, 3), [[0, 0]], Amortizer()
    for message, arguments in {
        "give an Amortizer": (None, logits, gold, BIO),
        "tensor of floats": (amortizer, logits.numpy(), gold, BIO),
        "give a structure": (amortizer, logits, gold, LinearConstraint(np.ones(6), ub=1)),
        "has the shape": (amortizer, logits[0], gold, BIO),
        "lengths": (amortizer, logits, gold, BIO, [3]),
        r"entry \[0, 0, 0\] is NaN": (amortizer, logits / 0, gold, BIO),
    }.items():
        with pytest.raises(InputError, match=message):
            hinge_loss(*arguments)
    with pytest.raises(SettingsError, match="reduction"):
        hinge_loss(amortizer, logits, gold, BIO, reduction="average")


def test_nothing_imports_torch_or_pyepo_before_it_is_used():
    script = """
import sys
import amortize_cli.training
from amortize_cli import Amortizer
from amortize_cli.structures import Clusters
labels = Amortizer().decode([[[0, 1], [0, 0]]], Clusters()).labels
print(labels, {"torch", "pyepo"} & {*sys.modules})
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed == "[[0 0]] set()\n"


def test_a_missing_library_names_its_extra(monkeypatch):
    for name in ("torch", "pyepo"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(AmortizeError, match=r"\[infnet\]"):
        hinge_loss(Amortizer(), None, None, BIO)
    with pytest.raises(AmortizeError, match=r"\[pyepo\]"):
        pyepo_model(BIO, length=2)


def test_the_example_learns_to_tag(capsys):
    runpy.run_path(str(ROOT / "examples/tagger.py"), run_name="__main__")
    first, *_, last = map(float, re.findall(r"accuracy ([\d.]+)%", capsys.readouterr().out))
    assert first < 60 and last > 95


def test_a_word_whose_labels_are_all_masked_still_has_its_cost():
    logits = torch.tensor([[[0, 3.0], [-1e9, -1e9]]], requires_grad=True)
    (loss := hinge_loss(Amortizer(), logits, [[0, 0]], Tags(["a", "b"]))).backward()
    assert (loss.item(), logits.grad.tolist()) == (5, [[[-1, 1], [-1, 1]]])


def test_a_loss_that_overflows_is_an_error():
    logits = torch.tensor([[[0.0, 0]] * 2, [[torch.finfo(torch.float32).min, 0]] * 2])
    with pytest.raises(InputError, match="item 1 overflows"):
        hinge_loss(Amortizer(), logits, [[0, 0]] * 2, Tags(["a", "b"]))
