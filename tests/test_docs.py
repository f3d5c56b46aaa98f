"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from tests.command_reference import contexts, reference
from tests.corpora import ROOT
from tests.infnet import synthetic

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_command_reference_is_current_and_every_command_has_an_example():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `make reference`"
    assert [one.command_path for one in contexts() if "Example" not in one.get_help()] == []


def test_the_perceptron_learns_as_well_through_amortize_as_through_cp_sat(capsys):
    runpy.run_path(str(ROOT / "examples/perceptron.py"), run_name="__main__")
    baseline, auto = re.findall(r"accuracy ([\d.]+)%, (\d+) solver", capsys.readouterr().out)
    assert baseline[0] == auto[0] and float(auto[0]) > 70
    assert int(auto[1]) < int(baseline[1]) / 10
