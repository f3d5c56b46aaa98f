"""Every command that takes -o keeps its own inputs, --force or not."""

import shutil
from pathlib import Path

import numpy as np
import pytest

SAMPLES = Path(__file__).parents[2] / "data_samples"
ROW = '{"objective": [4, 5, 7], "a_dense": [[3, 4, 5]], "upper": [8]}\n'


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("compare parts/0.jsonl", "parts/0.jsonl"),
        ("compare parts", "parts/0.jsonl"),
        ("report run", "run/report.json"),
        ("report .", "run/solutions.parquet"),
        ("import srl scores.jsonl --labels names.txt", "names.txt"),
        ("import model model.lp --objectives costs.npy --columns names.txt", "names.txt"),
        ("export spans run scores.jsonl --labels names.txt", "names.txt"),
    ],
)
def test_force_does_not_replace_an_input(amortize, command, target):
    Path("parts").mkdir()
    Path("parts/0.jsonl").write_text(ROW)
    Path("names.txt").write_text("A0\nO\n")
    np.save("costs.npy", [1, 2])
    shutil.copy(SAMPLES / "synthetic-srl-scores.jsonl", "scores.jsonl")
    shutil.copy(SAMPLES / "synthetic-knapsack.lp", "model.lp")
    amortize("run", "parts", "--out", "run", "--baseline-sample=0")
    before = Path(target).read_bytes()
    assert "is an input" in amortize(*command.split(), "-o", target, "--force", status=2).stderr
    assert Path(target).read_bytes() == before


def test_a_report_may_go_into_the_folder_of_its_comparison(amortize):
    Path("c.jsonl").write_text(ROW)
    amortize("compare", "c.jsonl", "--scheme", "auto", "--out", "all", "-o", "all/tables/t.md")
    assert "auto" in Path("all/tables/t.md").read_text()


def test_a_path_in_a_config_may_start_at_home(amortize, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Path("c.jsonl").write_text(ROW)
    Path("c.toml").write_text('out = "~/run"\nbaseline-sample = 0\n')
    amortize("run", "c.jsonl", "--config", "c.toml")
    assert Path("home/run/report.json").is_file()
