"""Reproduce the tables of docs/inference-networks.md.

    python benchmarks/infnet.py DATA [--task bibtex|delicious|twitter-pos]... [--models DIR]

DATA holds the folders bibtex, delicious, twpos and twitter-clusters. Models are kept under
--models, and one is trained again only if its settings have changed.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from amortize_cli.infnet.model import Model
from amortize_cli.infnet.settings import read_settings
from amortize_cli.infnet.storage import DESCRIPTION, load_model, save_model
from amortize_cli.infnet.training import Sources, retune, train

CONFIGS = Path(__file__).parents[1] / "configs"
TASKS = ("bibtex", "delicious", "twitter-pos")
TAG_LM = "tag_lm.weight=0.2"
# The cost of descent follows its settings, so two more are shown beside the configured one.
DESCENTS = {
    "Descent, 3 steps of 0.1": ["steps=3", "learning_rate=0.1", "momentum=0"],
    "Descent to convergence, steps of 0.1": ["learning_rate=0.1", "momentum=0"],
}
THRESHOLD_ROWS = 1000

# A table's row, and the figures of one seed by column.
Row = tuple[str, dict[str, float]]


@dataclass(frozen=True)
class Run:
    task: str
    seed: int
    data: Path
    models: Path
    repeats: int

    def model(self, name: str, sources: Sources, *overrides: str) -> Model:
        config = CONFIGS / f"infnet-{self.task}.toml"
        settings = read_settings(config, [f"seed={self.seed}", *overrides])
        folder = self.models / f"{self.task}-{name}-{self.seed}"
        if (folder / DESCRIPTION).exists() and (model := load_model(folder)).settings == settings:
            return model
        print(f"training {folder.name}", file=sys.stderr)
        started = time.perf_counter()
        model = train(settings, sources)
        model.history["seconds"] = time.perf_counter() - started
        save_model(model, folder, force=True)
        return model

    def measured(self, model: Any, test: Any, inference: str) -> dict[str, float]:
        """Score one way to infer, and time it against the model's inference network."""
        figures = {f"Test {model.metric}": model.evaluate(test, inference)[model.metric]}
        if inference != "local":
            figures["Energy"] = model.mean_energy(test, inference)
        if inference not in ("local", "network"):
            peer, network = (partial(model.decode, test, each) for each in (inference, "network"))
            figures["Time over the network's"] = time_ratio(peer, network, self.repeats)
        return figures


def time_ratio(peer: Callable[[], object], ours: Callable[[], object], repeats: int) -> float:
    """The median ratio of alternating runs, in processor time: other programs disturb it least."""

    def seconds(work: Callable[[], object]) -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return statistics.median(seconds(peer) / seconds(ours) for _ in range(repeats))


def training_time(model: Model, phase: str | None = None) -> dict[str, float]:
    """The seconds of the whole training, or of one phase and its refit."""
    if phase is None:
        return {"Training, s": model.history["seconds"]}
    passes = [model.history[name] for name in ("phases", "refit") if name in model.history]
    return {"Training, s": sum(each[phase]["seconds"] for each in passes)}


def multilabel_rows(run: Run) -> Iterator[Row]:
    stem = run.data / run.task / run.task
    sources = Sources([Path(f"{stem}-train.arff")])
    model = run.model("infnet", sources)
    test = model.read_labelled([Path(f"{stem}-test.arff")])
    yield "MLP", run.measured(model, test, "local") | training_time(model, "local")
    yield "Inference network", run.measured(model, test, "network") | training_time(model)
    yield "The same, retuned on the test inputs", run.measured(retune(model, test), test, "network")
    yield "Descent to convergence, tuned steps", run.measured(model, test, "descent")
    configured = model.settings
    sample = model.read_labelled(sources.train).subset(np.arange(THRESHOLD_ROWS))
    for name, changes in DESCENTS.items():
        model.settings = configured
        model.adjust(f"descent.{change}" for change in changes)
        model.calibrate(sample, "descent")
        yield name, run.measured(model, test, "descent")


def tagging_rows(run: Run) -> Iterator[Row]:
    tweets = run.data / "twpos"
    sources = Sources(
        [tweets / "oct27.train", tweets / "oct27.dev"],
        dev=tweets / "oct27.test",
        clusters=run.data / "twitter-clusters" / "6mpaths",
    )
    joint = run.model("infnet", sources)
    test = joint.read_labelled([tweets / "daily547.conll"])
    yield "BiLSTM", run.measured(joint, test, "local") | training_time(joint, "local")
    yield "Inference network", run.measured(joint, test, "network") | training_time(joint)
    yield "The same, retuned on the test inputs", run.measured(retune(joint, test), test, "network")
    yield "Descent on the same energy", run.measured(joint, test, "descent")
    with_lm = run.model("tag-lm", sources, TAG_LM)
    figures = run.measured(with_lm, test, "network") | training_time(with_lm)
    yield "Inference network, with the tag language model", figures
    crf = run.model("crf-infnet", sources, "method=crf-infnet")
    yield "CRF, Viterbi", run.measured(crf, test, "viterbi") | training_time(crf, "crf")
    yield "CRF, inference network", run.measured(crf, test, "network") | training_time(crf)


def markdown(rows: list[Row]) -> str:
    """Each cell is the mean over the seeds and their standard deviation."""
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, figures in rows:
        for column, value in figures.items():
            cells[name][column].append(value)
    columns = list(dict.fromkeys(column for _, figures in rows for column in figures))

    def cell(values: list[float]) -> str:
        spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
        return f"{statistics.mean(values):.2f}{spread}" if values else ""

    lines = [["System", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(cell(row[column]) for column in columns)] for name, row in cells.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--task", action="append", choices=TASKS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    parser.add_argument("--models", type=Path, default=Path("runs/infnet-benchmark"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=9, help="timed runs of each inference")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    for task in options.task or TASKS:
        rows_of = tagging_rows if task == "twitter-pos" else multilabel_rows
        runs = [
            Run(task, seed, options.data, options.models, options.repeats) for seed in options.seeds
        ]
        table = markdown([row for run in runs for row in rows_of(run)])
        print(f"## {task}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
