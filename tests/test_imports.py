"""Imports between the packages run one way, wherever in a module they stand."""

import ast
from importlib.util import resolve_name

import pytest

from tests.corpora import ROOT

PACKAGE = ROOT / "amortize_cli"
# Each may import only those after it. The first two stand for the package itself.
ORDER = (
    "__main__", "__init__", "cli", "reports", "runs", "synthetic", "training", "api", "formats",
    "schedule", "reuse", "infnet", "cache", "methods", "proof", "structures", "problem", "base",
)  # fmt: skip


def imported(source, package):
    """Yield the line of each import from amortize_cli, and the part that it takes from."""
    for node in ast.walk(ast.parse(source)):
        names = [alias.name for alias in getattr(node, "names", ()) if isinstance(alias, ast.alias)]
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{name}" for name in names]
        for top, part, *_ in (f"{name}.__init__".split(".") for name in names):
            if top == PACKAGE.name and part != "__version__":
                yield node.lineno, part if part in ORDER else "__init__"


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_those_below_it(part):
    paths, upwards = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")], []
    for path in paths:
        name = path.relative_to(ROOT)
        for line, target in imported(path.read_text(), ".".join(name.parent.parts)):
            if ORDER.index(target) < ORDER.index(part):
                upwards.append(f"{name}:{line} imports {target}")
    assert paths and upwards == []


def test_every_package_has_its_place_and_only_four_modules_lie_loose():
    loose = {path.stem for path in PACKAGE.glob("*.py")}
    packages = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.glob("*/**/*.py")}
    assert loose == {"synthetic", "training", "__init__", "__main__"}
    assert loose | packages == set(ORDER)


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("def f():\n    from amortize_cli.runs.run import run", "runs"),
        ("if TYPE_CHECKING:\n    import amortize_cli.cache.view", "cache"),
        ("from amortize_cli import api", "api"),
        ("from amortize_cli import Amortizer", "__init__"),
        ("from ..cli import main", "cli"),
    ],
)
def test_no_form_of_import_is_overlooked(source, part):
    assert [found for _, found in imported(source, "amortize_cli.base")] == [part]
