import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from amortize_cli.cli import main
from amortize_cli.synthetic import srl_corpus

FORMAT_1_REPORT = Path(__file__).with_name("format-1-report.json")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "srl.parquet"
    srl_corpus(path, 80)
    return path


@pytest.fixture(scope="session")
def _sweep(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep") / "sweep"
    words = "--scheme auto --scheme thm1 --eps 0 --eps 0.3 --eps 0.8 --repeats 2 --no-cache"
    result = CliRunner().invoke(
        main, ["compare", str(corpus), "--out", str(folder), *words.split()]
    )
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture
def sweep(_sweep, tmp_path):
    """A finished comparison under runs/, which the test may damage."""
    return Path(shutil.copytree(_sweep, tmp_path / "runs" / "sweep"))


@pytest.fixture
def stored_run(tmp_path):
    """Put a report that format 1 wrote into a folder, with some of its keys changed."""

    def store(folder, **changes):
        report = json.loads(FORMAT_1_REPORT.read_text())
        for key, value in changes.items():
            merges = key in ("settings", "corpus", "versions")
            report[key] = report[key] | value if merges else value
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "report.json").write_text(json.dumps(report))

    return store


@pytest.fixture
def rows(amortize):
    """Run `report` or `compare`, and return its rows."""
    return lambda *words: json.loads(amortize(*words, "--format", "json").stdout)


@pytest.fixture
def write_lines(tmp_path):
    def write(name, programs):
        (tmp_path / name).write_text("".join(json.dumps(program) + "\n" for program in programs))
        return name

    return write


@pytest.fixture
def pick_one():
    """Make a program that chooses exactly one variable."""

    def program(objective, **columns):
        matrix = {"a_dense": [[1] * len(objective)], "lower": [1], "upper": [1]}
        return {"objective": objective, **matrix, **columns}

    return program
