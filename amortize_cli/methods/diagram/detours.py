"""The best few paths of a diagram. Each leaves an earlier one at some node, by a *detour*, and then
goes the best way. What it loses is the sum of what its detours do, so the cheapest comes next.
"""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import ByteCube, FloatMatrix, Floats, Int32Matrix, Ints
from amortize_cli.base.jit import kernel
from amortize_cli.base.priority import pop, push
from amortize_cli.problem.work import Lists, Work
from amortize_cli.proof.masks import may_overflow
from amortize_cli.proof.rounding import ROUNDOFF

DEAD_END, GOAL = 0, 1
NODE_EFFORT, STEP_EFFORT = 1.5, 20
MAX_DETOURS = 1 << 22


def list_paths(
    nodes: np.ndarray,
    relative_error: float,
    work: Work,
    programs: np.ndarray,
    places: int,
    budget: float,
) -> Lists:
    steps = places * _most_steps(nodes)
    effort = NODE_EFFORT * len(nodes) + STEP_EFFORT * steps + 100
    some = programs[: int(budget / effort) + 1]
    lists = Lists.blank(len(some), places, work.chosen.shape[1])
    if steps <= MAX_DETOURS:
        _list_paths(nodes, relative_error, steps + 1, work.sharpened, some, *lists[:3])
    return lists._replace(effort=effort * len(some))


@kernel
def _most_steps(nodes: Int32Matrix) -> int:
    steps = np.zeros(max(len(nodes), 2), np.int32)
    for node in range(2, len(nodes)):
        steps[node] = max(steps[nodes[node, 1]], steps[nodes[node, 2]]) + 1
    return int(steps[-1])


@kernel
def _list_paths(
    nodes: Int32Matrix,
    relative_error: float,
    room: int,
    objectives: FloatMatrix,
    programs: Ints,
    chosen: ByteCube,
    counts: Ints,
    gaps: Floats,
) -> None:
    best, root = np.empty(max(len(nodes), 2)), len(nodes) - 1
    # By detour: what its path loses, the path that it leaves, and the node where it does.
    losses, parents, turns = np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64)
    heap, best[DEAD_END], best[GOAL] = np.empty(room, np.int64), -np.inf, 0.0
    for at in range(len(programs)):
        objective, paths, largest = objectives[programs[at]], chosen[at], 0.0
        if may_overflow(objective):
            continue
        for score in objective:
            largest = max(largest, abs(score) if score > -np.inf else 0.0)
        for node in range(2, len(nodes)):
            best[node] = max(best[nodes[node, 1]], best[nodes[node, 2]] + objective[nodes[node, 0]])
        losses[0], parents[0], turns[0], heap[0] = 0.0, 0, DEAD_END, 0
        made, waiting, loss = 1, int(best[root] > -np.inf), 0.0
        while waiting and counts[at] < len(paths):
            detour, place, waiting = pop(losses, heap, waiting), counts[at], waiting - 1
            node, is_free, loss = root, not place, losses[detour]
            while node > GOAL:
                variable, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
                takes = best[node] > best[low]
                if is_free:
                    other = best[low] if takes else best[high] + objective[variable]
                    if other > -np.inf:
                        losses[made] = loss + (best[node] - other)
                        parents[made], turns[made] = place, node
                        push(losses, heap, waiting, made)
                        made, waiting = made + 1, waiting + 1
                elif node == turns[detour]:
                    takes, is_free = not takes, True
                else:
                    takes = paths[parents[detour], variable] != 0
                paths[place, variable], node = takes, high if takes else low
            counts[at] += 1
        # Two paths' sums were rounded, as in `Diagram.of`, and so was each step of their losses.
        rounding = relative_error * largest + 8 * ROUNDOFF * (len(objective) + 2) * loss
        gaps[at] = rounding if waiting else -np.inf
