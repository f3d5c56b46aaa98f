"""`decode`, and tensors and structures in `solve` and `solve_many`, as users call them."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError, SettingsError
from amortize_cli.structures import Tags, Tree
from tests.word_truth import padded

LABELS = ["O", "B-PER", "I-PER"]
TAGS = Tags(LABELS)
LENGTHS = [3, 0, 6, 1, 6, 4]


def items_for(structure, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=structure.shape(length)) for length in LENGTHS]


@pytest.mark.parametrize("scheme", ["auto", "thm1"])
@pytest.mark.parametrize("filling", [0, -np.inf, np.inf, np.nan, 1e300, -1e9])
@pytest.mark.parametrize("structure", [TAGS, Tree()], ids=["tags", "tree"])
def test_the_padding_may_hold_anything(structure, filling, scheme):
    items = items_for(structure)
    batch, lengths = padded(items, float(filling))
    before = batch.copy()
    out = Amortizer(scheme).decode(batch, structure, lengths)
    assert np.array_equal(batch, before, equal_nan=True) and len(out) == len(items)
    assert set(out.statuses) == {"optimal"} and np.array_equal(out.bounds, out.values)
    for item, labels, value in zip(items, out.labels, out.values, strict=True):
        alone = Amortizer("baseline").solve(item, structure)
        picks = (alone.active % item.shape[1]).tolist()
        assert labels.tolist() == picks + [-1] * (max(LENGTHS) - len(item))
        assert value == pytest.approx(alone.value)


def test_an_inside_tag_does_not_open_a_span():
    scores = [[[0, 1, 5], [0, 0, 2], [1, 0, 0]]]
    out = Amortizer().decode(scores, TAGS)
    assert (out.labels.tolist(), out.values.tolist()) == ([[1, 2, 0]], [4])
    assert Amortizer().decode(-np.array(scores), TAGS, sense="min").values.tolist() == [-4]
    assert Amortizer().decode(scores, Tags(LABELS, "none")).labels.tolist() == [[2, 2, 0]]


def test_a_words_score_for_itself_is_ignored():
    scores = np.array([[[1, np.nan, 5], [1.5, 4, np.inf]]])
    assert Amortizer().decode(scores, Tree()).labels.tolist() == [[2, 0]]
    assert Amortizer().solve(scores[0], Tree()).value == 6.5
    assert Amortizer().solve(scores.ravel(), Tree()).value == 6.5


@pytest.mark.parametrize("structure", [TAGS, Tree()], ids=["tags", "tree"])
def test_an_item_without_an_answer_has_no_labels(structure):
    scores = np.zeros((3, *structure.shape(2)))
    scores[0, 1], scores[1, 0, :2], scores[1, 1, 0] = -np.inf, -np.inf, -np.inf
    out = Amortizer().decode(scores, structure)
    assert out.statuses.tolist() == ["infeasible", "infeasible", "optimal"]
    assert (out.labels[:2] == -1).all() and np.isnan(out.values[:2]).all()


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_tensors_serve_wherever_arrays_do(dtype):
    logits = torch.randn(6, 4, 3, generator=torch.Generator().manual_seed(0)).to(dtype)
    logits = logits.requires_grad_().transpose(0, 1) * 2
    plain, amortizer = logits.detach().double().numpy(), Amortizer()
    out, lengths = amortizer.decode(plain, TAGS, [6, 2, 3, 0]), torch.tensor([6, 2, 3, 0])
    same = amortizer.decode(logits, TAGS, lengths=lengths)
    assert (same.labels.tolist(), same.values.tolist()) == (
        out.labels.tolist(),
        out.values.tolist(),
    )
    assert amortizer.solve(logits[0], TAGS).value == out.values[0]
    assert amortizer.solve_many(logits.flatten(1), TAGS).values[0] == out.values[0]
    one = LinearConstraint(np.ones(3), 1, 1)
    assert amortizer.solve_many(logits[0], one).values.tolist() == plain[0].max(1).tolist()


def test_decoding_imports_no_torch():
    program = (
        "import sys; from amortize_cli import Amortizer; from amortize_cli.structures import Tree; "
        "print(Amortizer().decode([[[1, 0]]], Tree()).labels, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[[0]] False\n"


def test_rows_may_depend_on_the_length():
    def at_most_half_named(length):
        if length > 1:
            return LinearConstraint(np.tile([0, 1, 1], length), ub=length // 2)

    scores = np.tile([0, 2, 1.0], (len(LENGTHS), 6, 1))
    out = Amortizer().decode(scores, [TAGS, at_most_half_named], LENGTHS)
    assert out.values.tolist() == [2, 0, 6, 2, 6, 4]


def test_a_callback_may_narrow_a_structure():
    def no_first_word_as_root(x):
        return LinearConstraint(np.arange(len(x)) == 0, ub=0) if x[0] else None

    scores = np.array([[[9, 0, 1], [2, 3, 0]]])
    assert Amortizer().decode(scores, Tree(), lazy=no_first_word_as_root).labels.tolist() == [
        [2, 0]
    ]


@pytest.mark.parametrize(
    ("labels", "rules", "tags"),
    [
        ({1: "B-X", 0: "O", 2: "I-X"}, None, [1, 2]),
        (np.array(["o", "b_x", "i_x"]), None, [1, 2]),
        (["O", "B", "I"], "bio", [1, 2]),
        (["O", "B", "I"], None, [2, 2]),
        (["[PAD]", "B-X", "I"], None, [2, 2]),
    ],
)
def test_labels_as_models_spell_them(labels, rules, tags):
    assert Amortizer().decode([[[0, 1, 2]] * 2], Tags(labels, rules)).labels.tolist() == [tags]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": ["O", "B-A", "I-B"]}, "'I-B' has no 'B-B'"),
        ({"labels": ["O", "B-A", "S-B"]}, "'B-A' has no 'E-A'"),
        ({"labels": ["O", "O"]}, "listed twice"),
        ({"labels": []}, "0 labels"),
        ({"labels": "OBI"}, "list of strings"),
        ({"labels": [0, 1]}, "list of strings"),
        ({"labels": {"O", "B-A"}}, "no order"),
        ({"labels": {"O": 0}}, "order of the scores"),
        ({"labels": ["O", "A0"], "rules": "srl"}, "labels such as 'B-X'"),
        ({"labels": LABELS, "rules": "iob"}, "use 'none', 'bio' or 'srl'"),
        ({"labels": LABELS, "forbidden": [("O", "B-LOC")]}, "'B-LOC' is not a label"),
        ({"labels": LABELS, "forbidden": ("O", "B-PER")}, "give pairs"),
        ({"labels": LABELS, "at_most_once": ["LOC"]}, "'LOC' is not a label"),
        ({"labels": LABELS, "at_most_once": "PER"}, "list of strings"),
    ],
)
def test_bad_tags_get_one_line(arguments, message):
    with pytest.raises((InputError, SettingsError), match=message):
        Tags(**arguments)


def with_nan(shape, at):
    scores = np.zeros(shape)
    scores[at] = np.nan
    return scores


@pytest.mark.parametrize("scheme", ["auto", "baseline"])
@pytest.mark.parametrize(
    ("scores", "structure", "lengths", "message"),
    [
        (np.zeros((5, 3)), TAGS, None, r"shape \(5, 3\); give a batch.*\[words, 3 labels\]"),
        (np.zeros((2, 5, 4)), TAGS, None, r"shape \(2, 5, 4\)"),
        (np.zeros((2, 5, 5)), Tree(), None, r"\[words, words \+ 1\], the root first"),
        (np.zeros((2, 5, 3)), TAGS, [5], "for 2 items"),
        (np.zeros((2, 5, 3)), TAGS, np.ones((2, 5)), r"mask.sum\(1\)"),
        (np.zeros((2, 5, 3)), TAGS, [5, 6], "is 6 for item 1"),
        (np.zeros((2, 5, 3)), TAGS, [-1, 2], "is -1 for item 0"),
        (np.zeros((2, 5, 3)), TAGS, [1.5, 2], "whole number"),
        (with_nan((2, 5, 3), (1, 3, 2)), TAGS, [2, 4], r"entry \[1, 3, 2\] is NaN"),
        (with_nan((2, 5, 6), (1, 2, 1)), Tree(), [2, 4], r"entry \[1, 2, 1\] is NaN"),
        ([[[1, 2, 3]], [[1, 2, 3]] * 2], TAGS, None, "not an array of numbers"),
        (torch.zeros(2, 5, 3, device="meta"), TAGS, None, "not an array of numbers"),
        ([[[10**400, 1, 0]]], TAGS, None, "not an array of numbers"),
        (np.zeros((1, 1, 3), complex), TAGS, None, "complex"),
        ([[[10**17, 10**17 + 1, 0]]], TAGS, None, "too close for float64"),
        (np.zeros((1, 400_000, 3), np.float32), TAGS, None, "the limit is 1,000,000"),
        (np.zeros((2, 5, 3)), LinearConstraint(np.ones(15)), None, "give a structure"),
        (np.zeros((2, 5, 3)), Tags, None, "give a structure"),
        (np.zeros((2, 5, 3)), [TAGS, Tree()], None, "2 structures"),
        (
            np.zeros((2, 5, 3)),
            [TAGS, LinearConstraint(np.ones(15))],
            [5, 4],
            "function from a length",
        ),
    ],
)
def test_bad_input_gets_one_line(scores, structure, lengths, message, scheme):
    with pytest.raises(InputError, match=message):
        Amortizer(scheme).decode(scores, structure, lengths)


def test_an_objective_must_fit_its_structure():
    with pytest.raises(InputError, match="7 scores fit no length of Tree"):
        Amortizer().solve(np.zeros(7), Tree())
    with pytest.raises(InputError, match=r"shape \(4, 2\); give each as \[words, 3 labels\]"):
        Amortizer().solve(np.zeros((4, 2)), TAGS)
    with pytest.raises(InputError, match=r"row 1: .* entry 4 is NaN"):
        Amortizer().solve_many(with_nan((2, 6), (1, 4)), TAGS)


def test_an_empty_batch_is_no_error():
    assert Amortizer().decode(np.zeros((0, 4, 3)), TAGS, []).labels.shape == (0, 4)
    assert len(Amortizer().solve_many(np.zeros((0, 6)), Tree())) == 0


def test_a_structure_keeps_its_search_where_the_users_rows_add_nothing():
    scores, amortizer = np.random.default_rng(0).normal(size=(20, 8, 9)), Amortizer()
    always = amortizer.prepare([Tree(), LinearConstraint(np.ones(72), ub=72)])
    prepared = amortizer.solve_many(scores, always)
    decoded = amortizer.decode(scores, [Tree(), lambda length: None])
    assert {*prepared.sources, *decoded.sources} == {"relaxation", "edmonds"}
