"""`make paper` on a folder of corpora. `.ci/run` runs it on the samples."""

import re

import pytest

from amortize_cli import synthetic
from benchmarks import paper
from tests.corpora import write

pytest.importorskip("matplotlib")


def test_a_folder_gives_the_table_and_every_figure(amortize, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(paper, "amortize", amortize)  # In this process, to spare the start-ups.
    synthetic.srl_corpus(tmp_path / "srl-test.parquet", 20)
    synthetic.srl_corpus(tmp_path / "srl-warm.parquet", 60, seed=1)
    write("ewt-pos.scores.parquet", [*synthetic.tag_scores(9)])
    with pytest.raises(SystemExit, match=r"has no ewt-arcs\.parquet or ewt-arcs\.scores"):
        paper.main([".", "--out", "paper"])
    write("ewt-arcs.scores.parquet", [*synthetic.arc_scores(9)])
    paper.main([".", "--out", "paper"])
    assert len(re.findall(r"^\| (exact|approx)", capsys.readouterr().out, re.MULTILINE)) == 8
    page = (tmp_path / "paper/figures.html").read_text()
    assert [page.count(f"Figure {number} of") for number in (2, 3, 4, 5)] == [4, 4, 1, 1]
    assert r"\label{tab:srl-test}" in (tmp_path / "paper/table3.tex").read_text()
