"""Training through exact inference. Torch and PyEPO are imported only when they are used."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from amortize_cli.api.amortizer import Amortizer
from amortize_cli.api.arrays import as_array, as_floats
from amortize_cli.api.classes import Classes
from amortize_cli.api.decoding import NO_LABEL, checked_lengths
from amortize_cli.api.programs import Sense, checked_length, sign_of
from amortize_cli.base.errors import InputError, SettingsError, require_extra
from amortize_cli.formats.given.constraints import for_all
from amortize_cli.formats.given.prepared import PreparedModel
from amortize_cli.problem.constraints import Constraints
from amortize_cli.structures import Clusters, Ordering, Tree
from amortize_cli.structures.base import Structure
from amortize_cli.structures.pairs import pairs_within

if TYPE_CHECKING:
    from pyepo.model.opt import optModel
    from torch import Tensor

    from amortize_cli.api.amortizer import Callback, ConstraintsLike

__all__ = ["hinge_loss", "pyepo_model"]

Decode = Callable[[np.ndarray], np.ndarray]
_FLOAT32_KEEPS_COSTS = 2.0**12  # a larger logit would lose too many digits of its cost
_MASKED = "its logit is -inf, so the loss would be infinite; do not mask gold"


def hinge_loss(
    amortizer: Amortizer,
    logits: Tensor,
    gold: ArrayLike,
    structure: ConstraintsLike,
    lengths: ArrayLike | None = None,
    *,
    reduction: Literal["mean", "sum", "none"] = "mean",
    lazy: Callback | None = None,
) -> Tensor:
    """Return the structured hinge: the most of `score(y) + hamming(y, gold) - score(gold)`.

    `logits`, `structure`, `lengths` and `lazy` are as for `Amortizer.decode`, and `gold` is as the
    labels that it returns. The cost counts wrong words, or wrong pairs. Gold itself is always
    among the `y`, so the loss is never negative, even where gold breaks the rules.
    """
    require_extra("infnet", "torch")
    import torch

    if reduction not in ("mean", "sum", "none"):
        raise SettingsError(f"reduction is {reduction!r:.80}: use 'mean', 'sum' or 'none'")
    if not isinstance(amortizer, Amortizer):
        raise InputError("hinge_loss: give an Amortizer first, and the same one in every step")
    if not isinstance(logits, torch.Tensor) or not logits.is_floating_point():
        raise InputError("logits: give a torch tensor of floats")
    logits = logits.float() if logits.element_size() == 1 else logits  # Torch cannot gather these.
    if (kind := for_all(structure).structure) is None:
        raise InputError("hinge_loss: give a structure such as Tags(labels)")
    scores = as_floats("logits", as_array("logits", logits))
    sizes = checked_lengths(scores, kind, lengths)

    def decode(with_costs: np.ndarray) -> np.ndarray:
        decoded = amortizer.decode(with_costs, structure, sizes, lazy=lazy)
        for item in np.isnan(decoded.values).nonzero()[0].tolist():
            if decoded.statuses[item] == "infeasible":
                remedy = "allow at least its gold, in the masks and the rules"
                raise InputError(f"logits: item {item} has no feasible structure; {remedy}")
        return decoded.labels

    violations = _of_links if isinstance(kind, Clusters) else _of_labels
    losses = violations(logits, scores, gold, kind, sizes, decode).relu()
    if not losses.isfinite().all():
        item = int(losses.isfinite().int().argmin())
        raise InputError(f"logits: the loss of item {item} overflows; do not mask gold")
    return losses if reduction == "none" else getattr(losses, reduction)()


def _of_labels(
    logits: Tensor,
    scores: np.ndarray,
    given: ArrayLike,
    structure: Structure,
    lengths: np.ndarray,
    decode: Decode,
) -> Tensor:
    """Return by how much each item's rival beats gold, where a label indexes the last axis."""
    import torch

    if isinstance(structure, Ordering):
        is_used = pairs_within(lengths, scores.shape[1])
        with_costs = np.where(is_used[..., None], scores, 0)
    else:
        is_used, with_costs = _within(lengths, scores.shape[1]), scores.copy()
    width, is_tree = scores.shape[-1], isinstance(structure, Tree)
    gold = _read_gold(given, is_used, lengths[:, None] + 1 if is_tree else width)
    if is_tree:
        is_loop = gold == np.arange(1, width)
        _refuse(is_loop, gold, "a word cannot be its own head; count words from 1, the root as 0")
    # Taking 1 from each gold label ranks as adding 1 to all others does, and touches far less.
    flat, at = with_costs.reshape(-1), np.arange(gold.size).reshape(gold.shape) * width + gold
    _refuse(is_used & (flat[at] == -np.inf), gold, _MASKED)
    if (np.abs(flat[at[is_used]]) > _FLOAT32_KEEPS_COSTS).any():
        flat = (with_costs := with_costs.astype(np.float64)).reshape(-1)
    flat[at[is_used]] -= 1
    rival = decode(with_costs)

    is_wrong = (rival != gold) & (rival != NO_LABEL)
    both = np.stack([gold, np.where(is_wrong, rival, gold)], -1)
    picked = _widened(logits.gather(-1, torch.as_tensor(both, device=logits.device)))
    return _sum_where(is_wrong, picked.diff().squeeze(-1) + 1)


def _of_links(
    logits: Tensor,
    scores: np.ndarray,
    given: ArrayLike,
    structure: Structure,
    lengths: np.ndarray,
    decode: Decode,
) -> Tensor:
    """As `_of_labels`, where equal labels link a pair."""
    import torch

    gold = _read_gold(given, _within(lengths, scores.shape[1]), np.iinfo(np.int64).max)
    is_pair, is_gold = pairs_within(lengths, scores.shape[1]), gold[:, :, None] == gold[:, None]
    with_costs = np.zeros(scores.shape)
    with_costs[is_pair] = structure.objectives(scores, lengths)[0] + 1 - 2 * is_gold[is_pair]
    _refuse((is_gold & (with_costs == -np.inf)).any(1), gold, _MASKED)
    rival = decode(with_costs)

    is_linked = rival[:, :, None] == rival[:, None]
    is_wrong = is_pair & (is_linked != is_gold) & (rival != NO_LABEL)[:, None]
    wide = _widened(logits)
    signs = torch.as_tensor(np.where(is_gold, -1, 1), dtype=wide.dtype, device=wide.device)
    return _sum_where(is_wrong, (wide + wide.mT) * signs + 1)


def _within(lengths: np.ndarray, longest: int) -> np.ndarray:
    return np.arange(longest) < lengths[:, None]


def _read_gold(given: ArrayLike, is_used: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    """Return labels from 0 to below `limit`, and 0 wherever they are not used."""
    gold = as_array("gold", given)
    if gold.shape != is_used.shape:
        remedy = f"give {is_used.shape}, as the labels that decode returns"
        raise InputError(f"gold: has the shape {gold.shape}; {remedy}")
    if gold.dtype.kind not in "iufb":
        raise InputError(f"gold: holds {gold.dtype}; give the numbers of the labels")
    gold = np.where(is_used, gold, 0)
    _refuse(gold < 0, gold, "use labels from 0, and pass lengths to mark padding at the end")
    _refuse(~(gold < limit), gold, "that is out of range; use the labels that decode returns")
    if gold.dtype.kind == "f":
        _refuse(gold % 1 != 0, gold, "use whole numbers")
    return gold.astype(np.int64, copy=False)


def _refuse(is_bad: np.ndarray, gold: np.ndarray, reason: str) -> None:
    if is_bad.any():
        at = np.argwhere(is_bad)[0].tolist()
        raise InputError(f"gold: entry {at} is {gold[*at]}; {reason}")


def _widened(values: Tensor) -> Tensor:
    """Short floats would round the cost away."""
    return values.float() if values.element_size() < 4 else values


def _sum_where(is_wrong: np.ndarray, terms: Tensor) -> Tensor:
    """Selecting, unlike multiplying by 0, keeps the padding's NaN from the value and gradient."""
    import torch

    return terms.where(torch.as_tensor(is_wrong, device=terms.device), 0).flatten(1).sum(1)


def pyepo_model(
    constraints: ConstraintsLike,
    sense: Sense | None = None,
    *,
    length: int | None = None,
    lazy: Callback | None = None,
    **options: Any,
) -> optModel:
    """Return a PyEPO model that optimises over 0-1 vectors with an `Amortizer(**options)`.

    A structure needs its `length`. The model's attribute `amortizer` has the counts, and `save`.
    `sense` defaults to a prepared model's, and else to "min". Values leave out a model's constant.
    """
    require_extra("pyepo", "pyepo")
    from amortize_cli.api.for_pyepo import AmortizedModel

    known = inspect.signature(Amortizer).parameters
    if unknown := [name for name in options if name not in known]:
        raise SettingsError(f"{unknown[0]} is not an option: use {', '.join(known)}")
    given = for_all(constraints)
    found = Classes().class_of(given, checked_length(given, length))
    if isinstance(found, PreparedModel):
        # Without the model's constant, as PyEPO's losses compare values with `objective @ x`.
        found = Constraints(found.variables, found.rows)
    return AmortizedModel(
        found, "max" if sign_of(sense, given, "min") > 0 else "min", lazy, options
    )
