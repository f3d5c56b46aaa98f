"""Reproduce the tables of docs/inference-networks.md.

    python benchmarks/infnet.py DATA [--task bibtex|delicious|twitter-pos|wnut17]...

DATA holds the folders bibtex, delicious, twpos, wnut17 and twitter-clusters. Models are kept under
--models, and one is trained again only if its settings have changed.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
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
TAG_LM = "tag_lm.weight=0.2"
# The cost of descent follows its settings, so two more are shown beside the configured one.
DESCENTS = {
    "to convergence, steps of 0.1": ["steps=500", "learning_rate=0.1", "momentum=0"],
    "to convergence, steps of 10": ["steps=500", "learning_rate=10", "momentum=0.9"],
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

    def folder(self, name: str) -> Path:
        return self.models / f"{self.task}-{name}-{self.seed}"

    def model(self, name: str, sources: Sources, *overrides: str) -> Model:
        config = CONFIGS / f"infnet-{self.task}.toml"
        settings = read_settings(config, [f"seed={self.seed}", *overrides])
        folder = self.folder(name)
        if (folder / DESCRIPTION).exists() and (model := load_model(folder)).settings == settings:
            return model
        print(f"training {folder.name}", file=sys.stderr)
        started = time.perf_counter()
        model = train(settings, sources)
        model.history["seconds"] = time.perf_counter() - started
        save_model(model, folder, force=True)
        return model

    def measured(
        self, model: Any, test: Any, inference: str, rival: Any = None
    ) -> dict[str, float]:
        """Score one way to infer, and time it against the network of `rival`, or its own."""
        figures = {f"Test {model.metric}": model.evaluate(test, inference)[model.metric]}
        if inference != "local":
            figures["Energy"] = model.mean_energy(test, inference)
        if inference not in ("local", "network"):
            peer = partial(model.decode, test, inference)
            network = partial((rival or model).decode, test, "network")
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


def training_rate(model: Model, phase: str, rows: int) -> dict[str, float]:
    """From the refit, which stops for no development scores."""
    refit = model.history["refit"][phase]
    return {"Training, rows/s": rows * refit["epochs"] / refit["seconds"]}


def multilabel_rows(run: Run) -> Iterator[Row]:
    stem = run.data / run.task / run.task
    sources = Sources([Path(f"{stem}-train.arff")])
    joint, spen = run.model("infnet", sources), run.model("spen", sources, "method=spen")
    test, training = (
        joint.read_labelled([Path(f"{stem}-test.arff")]),
        joint.read_labelled(sources.train),
    )
    for name, model, inference, phase in (
        ("MLP", joint, "local", "local"),
        ("Inference network", joint, "network", "infnet"),
        ("SPEN", spen, "descent", "spen"),
    ):
        seconds = training_time(model, phase if phase == "local" else None)
        speed = seconds | training_rate(model, phase, len(training))
        yield name, run.measured(model, test, inference, joint) | speed
    retuned = retune(joint, test)
    yield "The network, retuned on the test inputs", run.measured(retuned, test, "network")
    yield "The network's energy, the config's descent", run.measured(joint, test, "descent")
    for owner, model in (("The network's", joint), ("SPEN's", spen)):
        for name, changes in DESCENTS.items():
            model.adjust(f"descent.{change}" for change in changes)
            model.calibrate(training.subset(np.arange(THRESHOLD_ROWS)), "descent")
            yield f"{owner} energy, {name}", run.measured(model, test, "descent", joint)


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


def entity_rows(run: Run) -> Iterator[Row]:
    files = {part: run.data / "wnut17" / f"{part}.conll" for part in ("train", "dev", "test")}
    clusters = run.data / "twitter-clusters" / "6mpaths"
    sources = Sources([files["train"]], dev=files["dev"], clusters=clusters)
    joint, crf = run.model("infnet", sources), run.model("crf-infnet", sources, "method=crf-infnet")
    test = joint.read_labelled([files["test"]])
    for name, model, inference, phase in (
        ("BiLSTM", joint, "local", "local"),
        ("Inference network", joint, "network", None),
        ("CRF, Viterbi", crf, "viterbi", "crf"),
        ("CRF, inference network", crf, "network", None),
    ):
        exact = under_bio_rules(run.folder(model.settings.method), inference, files["test"])
        yield name, run.measured(model, test, inference) | exact | training_time(model, phase)


def under_bio_rules(model: Path, inference: str, text: Path) -> dict[str, float]:
    """Decode a tagger's scores exactly, with the commands that a user would type."""
    with tempfile.TemporaryDirectory() as folder:
        scores, corpus, out = (Path(folder, name) for name in ("s.parquet", "c.parquet", "run"))
        for words in (
            ["infnet", "predict", model, text, "--inference", inference, "--scores", "-o", scores],
            ["import", "tags", scores, "--rules", "bio", "-o", corpus],
            ["run", corpus, "--no-cache", "--baseline-sample", "0", "--out", out],
        ):
            command = [sys.executable, "-m", "amortize_cli", *words]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        report = json.loads((out / "report.json").read_text())
    if report["statuses"] != {"optimal": report["instances"]}:
        sys.exit(f"{model}: not every sentence was decoded exactly: {report['statuses']}")
    mended = report["instances"] - report["sources"].get("relaxation", 0)
    return {"Under `--rules bio`": report["f1"], "Sentences that broke them": mended}


TASKS = {
    "bibtex": multilabel_rows,
    "delicious": multilabel_rows,
    "twitter-pos": tagging_rows,
    "wnut17": entity_rows,
}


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
        runs = [
            Run(task, seed, options.data, options.models, options.repeats) for seed in options.seeds
        ]
        table = markdown([row for run in runs for row in TASKS[task](run)])
        print(f"## {task}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
