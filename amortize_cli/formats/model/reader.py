"""Reading an MPS or LP file with HiGHS, as a 0-1 program or not at all."""

from __future__ import annotations

import gzip
import re
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import highspy
import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus_rows import ConstraintArrays
from amortize_cli.formats.model.lp import clean_lp
from amortize_cli.formats.model.mps import clean_mps
from amortize_cli.formats.model.zero_one import ZeroOneProgram

# By default HiGHS drops small coefficients, refuses large ones and takes 1e20 for infinity.
_OPTIONS = {
    "log_to_console": False,
    "small_matrix_value": 1e-12,
    "large_matrix_value": np.inf,
    "infinite_cost": np.inf,
    "infinite_bound": np.inf,
}
_PULP_OPENINGS = ("\\* ", "*SENSE:", "OBJSENSE\n M")


@dataclass(frozen=True)
class Model:
    """A 0-1 program. Bounds that fix a variable are among its constraints."""

    path: Path
    file_format: str
    from_pulp: bool  # which sorts the variables by name, as text
    names: list[str]
    is_constant: np.ndarray  # for each variable, whether it is continuous and fixed
    sense: str
    objective: np.ndarray
    offset: float
    constraints: ConstraintArrays
    constraint_names: list[str | None]


def read_model(path: Path) -> Model:
    """Read `.mps`, `.lp`, or either with `.gz`. Anything but a linear 0-1 model is refused."""
    file_format = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if file_format not in ("mps", "lp"):
        raise InputError(f"{path}: cannot tell the format: end the name in .mps or .lp")
    text = _read_text(path)
    rewritten = clean_mps(text, path) if file_format == "mps" else clean_lp(text)
    model, complaint = _read_with_highs(rewritten.text, file_format, path)
    lp = model.lp_
    if model.hessian_.dim_:
        squared = lp.col_names_[model.hessian_.index_[np.flatnonzero(model.hessian_.value_)[0]]]
        raise InputError(
            f"{path}: the objective is quadratic in {unquote(squared)}: make it linear"
        )
    program = ZeroOneProgram(lp, rewritten, path)
    if complaint:
        raise InputError(complaint)
    if not program.names:
        raise InputError(f"{path} has no variables: check that it is an {file_format.upper()} file")
    return Model(
        path=path,
        file_format=file_format,
        from_pulp=text.startswith(_PULP_OPENINGS),
        names=program.names,
        is_constant=program.is_constant,
        sense="max" if lp.sense_ == highspy.ObjSense.kMaximize else rewritten.sense,
        objective=program.objective,
        offset=program.offset,
        constraints=program.constraints,
        constraint_names=program.constraint_names,
    )


def _read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: copy it again") from error


def _read_with_highs(text: str, file_format: str, path: Path) -> tuple[highspy.HighsModel, str]:
    """Return the model, and the first warning: HiGHS warns when it has ignored something."""
    highs = highspy.Highs()
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    log: list[str] = []
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"model.{file_format}")
        copy.write_text(text, "utf-8")
        status = highs.readModel(str(copy))
    errors = [entry for entry in log if entry.startswith("ERROR")]
    warnings = [entry for entry in log if entry.startswith("WARNING")]
    if status == highspy.HighsStatus.kError:
        raise InputError(_explain([*errors, "unreadable"][0].replace(str(copy), copy.name), path))
    return highs.getModel(), _explain(warnings[0], path) if warnings else ""


def _explain(entry: str, path: Path) -> str:
    """Condense one of HiGHS's messages, which may quote the file over several lines."""
    line = re.search(r"--> .*:(\d+):\d+", entry)
    advice = re.search(r"= help: (.*)", entry)
    problem = re.sub(r"^(ERROR|WARNING):\s*|(:| is) ignored$", "", entry.splitlines()[0].strip())
    if "below tolerance" in problem:
        return f"{path}: a constraint has a coefficient of 1e-12 or less: scale its row up"
    place = f"{path}, line {line[1]}" if line else path
    remedy = advice[1] if advice else "correct the file"
    if "summed" in remedy:
        remedy = "write it once, with the sum of its coefficients"
    return unquote(f"{place}: {problem}: {remedy}")
