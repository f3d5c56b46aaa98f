"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import amortize_cli
from amortize_cli import Amortizer
from amortize_cli.methods.table import METHODS
from tests.command_reference import contexts, reference
from tests.corpora import ROOT, highs_optimum
from tests.infnet import synthetic
from tests.workbench import class_of, hold_offers_against_optima, plan_of, table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTES = ["CHANGELOG.md", "benchmarks/corpora/README.md", "data_samples/README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "console") or blocks(p, "python")], ids=lambda p: p.name
)
def test_examples_run(amortize, page):
    for folder in ("data_samples", "configs"):
        shutil.copytree(ROOT / folder, folder)
    # Stand-ins for the data set that the page on inference networks trains on.
    Path("bibtex.xml").write_text(synthetic.label_list())
    for seed, name in enumerate(("bibtex-train.arff", "bibtex-test.arff")):
        Path(name).write_text(synthetic.arff(synthetic.rows(60, seed)))
    for command in re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE):
        program, *arguments = shlex.split(command)
        assert program == "amortize"
        amortize(*arguments)
    exec("\n".join(blocks(page, "python")), {})


def test_the_example_of_a_method_answers_once_it_has_its_line_in_the_table():
    page, module, before = ROOT / "docs/architecture.md", ModuleType("example"), [*METHODS.items()]
    (source,), (lines,) = blocks(page, "python"), blocks(page, "diff")
    exec(source, vars(module))
    above, name = re.findall(r'"(.*)":', lines)
    at = list(METHODS).index(above) + 1
    rng, choose = np.random.default_rng(0), LinearConstraint(np.ones((1, 40)), ub=6)
    objectives = rng.normal(size=(40, 40)) - 0.5
    objectives[rng.random((40, 40)) < 0.1] = -np.inf
    others = [LinearConstraint(np.ones((1, 40)), 6, 6), LinearConstraint([np.arange(40)], ub=60)]
    with table(dict([*before[:at], (name, module), *before[at:]])):
        for given in (choose, *others):
            answers = Amortizer().solve_many(objectives, given)
            assert (name in answers.sources) == (given is choose)
            assert set(answers.statuses) == {"optimal"}
            assert answers.values == pytest.approx([highs_optimum(c, given) for c in objectives])
    assert [*METHODS.items()] == before

    objectives = np.vstack([objectives, -np.abs(objectives[:5])])
    optima = [highs_optimum(objective, choose) for objective in objectives]
    plan = plan_of(module, class_of(choose))
    assert hold_offers_against_optima(plan, choose, objectives, optima, budget=2000).all()


@pytest.mark.parametrize(
    "page", [*PAGES, *(ROOT / name for name in NOTES)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_public_name_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in amortize_cli.__all__ if f"`{name}`" not in manual] == []


def test_the_command_reference_is_current_and_every_command_has_an_example():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `make reference`"
    assert [one.command_path for one in contexts() if "Example" not in one.get_help()] == []


def test_the_perceptron_learns_as_well_through_amortize_as_through_cp_sat(capsys):
    runpy.run_path(str(ROOT / "examples/perceptron.py"), run_name="__main__")
    baseline, auto = re.findall(r"accuracy ([\d.]+)%, (\d+) solver", capsys.readouterr().out)
    assert baseline[0] == auto[0] and float(auto[0]) > 70
    assert int(auto[1]) < int(baseline[1]) / 10
