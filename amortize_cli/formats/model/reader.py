"""Reading an MPS or LP file with HiGHS, as a 0-1 program or not at all."""

from __future__ import annotations

import gzip
import re
import tempfile
import zlib
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import highspy
import numpy as np
from scipy import sparse

from amortize_cli.errors import InputError
from amortize_cli.formats.corpus_writer import ConstraintArrays
from amortize_cli.formats.model.lp import clean_lp
from amortize_cli.formats.model.mps import CleanMps, clean_mps
from amortize_cli.limits import MAX_CONSTRAINT_COEFFICIENT, MAX_NONZEROS, MAX_VARIABLES

# By default HiGHS drops small coefficients, refuses large ones and makes large costs infinite.
_OPTIONS = {
    "log_to_console": False,
    "small_matrix_value": 1e-12,
    "large_matrix_value": np.inf,
    "infinite_cost": np.inf,
}
_PULP_OPENINGS = ("\\* ", "*SENSE:", "OBJSENSE\n M")
_DOUBLE_INEQUALITY = re.compile(r"^ *\d+ \|.*[<>].*[a-z].*[<>]", re.IGNORECASE | re.MULTILINE)
_KINDS = {0: "continuous", 1: "integer", 2: "semi-continuous", 3: "semi-integer"}


@dataclass(frozen=True)
class Model:
    """A 0-1 program. Bounds that fix a variable are among its constraints."""

    path: Path
    file_format: str
    from_pulp: bool  # which sorts the variables by name, as text
    names: list[str]
    sense: str
    objective: np.ndarray
    offset: float
    constraints: ConstraintArrays


def read_model(path: Path) -> Model:
    """Read `.mps`, `.lp`, or either with `.gz`. Anything but a linear 0-1 model is refused."""
    file_format = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if file_format not in ("mps", "lp"):
        raise InputError(f"{path}: cannot tell the format: end the name in .mps or .lp")
    text = _read_text(path)
    mps = clean_mps(text, path) if file_format == "mps" else CleanMps()
    model, complaint = _read_with_highs(mps.text or clean_lp(text), file_format, path)
    lp = model.lp_
    names = [unquote(name) for name in lp.col_names_]
    if model.hessian_.dim_:
        squared = names[model.hessian_.index_[np.flatnonzero(model.hessian_.value_)[0]]]
        raise InputError(f"{path}: the objective is quadratic in {squared}: make it linear")
    lowest, highest = _binary_bounds(lp, mps.binaries, path)
    if complaint:
        raise InputError(complaint)
    if not names:
        raise InputError(f"{path} has no variables: check that it is an {file_format.upper()} file")
    objective = np.array(lp.col_cost_, np.float64)
    if not np.isfinite(objective).all() or not np.isfinite(lp.offset_):
        raise InputError(f"{path}: the objective has an infinite coefficient: make it finite")
    return Model(
        path=path,
        file_format=file_format,
        from_pulp=text.startswith(_PULP_OPENINGS),
        names=names,
        sense="max" if lp.sense_ == highspy.ObjSense.kMaximize else mps.sense,
        objective=objective,
        offset=lp.offset_,
        constraints=_constraints(lp, mps.ranges, lowest, highest, path),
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
    elif _DOUBLE_INEQUALITY.search(entry):
        remedy = "write `low <= sum <= high` as two constraints"
    return unquote(f"{place}: {problem}: {remedy}")


def _binary_bounds(
    lp: highspy.HighsLp, binaries: set[str], path: Path
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest value of each variable, or name one that is not 0-1."""
    names = lp.col_names_
    declared = np.array([name in binaries for name in names], bool)
    kinds = np.array([int(kind) for kind in lp.integrality_] or [0] * len(names), int)
    kinds[declared] = 1
    lower, upper = np.array(lp.col_lower_), np.array(lp.col_upper_)
    lowest = np.where(declared, np.maximum(np.ceil(lower), 0), np.ceil(lower))
    highest = np.where(declared, np.minimum(np.floor(upper), 1), np.floor(upper))
    fixed = (kinds == 0) & (lower == upper) & np.isin(lower, (0, 1))
    faulty = np.flatnonzero(~fixed & ~((kinds == 1) & (lowest >= 0) & (highest <= 1)))
    if len(faulty):
        first = faulty[0]
        others = f" ({len(faulty) - 1:,} more are not 0-1 either)" if len(faulty) > 1 else ""
        raise InputError(
            f"{path}: variable {unquote(names[first])} is {_KINDS.get(kinds[first], 'integer')} "
            f"from {lower[first]:g} to {upper[first]:g}{others}: only 0-1 programs are solved, "
            "so declare every variable binary"
        )
    return lowest, highest


def _constraints(
    lp: highspy.HighsLp,
    ranges: dict[str, Decimal],
    lowest: np.ndarray,
    highest: np.ndarray,
    path: Path,
) -> ConstraintArrays:
    stored = lp.a_matrix_
    by_column = stored.format_ == highspy.MatrixFormat.kColwise
    matrix = (sparse.csc_array if by_column else sparse.csr_array)(
        (stored.value_, stored.index_, stored.start_), (lp.num_row_, lp.num_col_), np.float64
    )
    lower, upper = np.array(lp.row_lower_), np.array(lp.row_upper_)
    for row, name in enumerate(lp.row_names_):
        if name in ranges:
            side = float(lower[row] if np.isfinite(lower[row]) else upper[row])
            if np.isfinite(side):
                lower[row], upper[row] = sorted((side, float(Decimal(repr(side)) + ranges[name])))
    raised, lowered = np.flatnonzero(lowest > 0), np.flatnonzero(highest < 1)
    variables = sparse.eye_array(lp.num_col_, format="csr")
    matrix = sparse.vstack([matrix, variables[raised], variables[lowered]], format="csr")
    if lp.num_col_ > MAX_VARIABLES or matrix.nnz > MAX_NONZEROS:
        raise InputError(
            f"{path} passes the limit of {MAX_VARIABLES:,} variables or {MAX_NONZEROS:,} "
            "non-zeros a program"
        )
    if (large := np.flatnonzero(np.abs(matrix.data) > MAX_CONSTRAINT_COEFFICIENT)).size:
        raise InputError(
            f"{path}: variable {unquote(lp.col_names_[matrix.indices[large[0]]])} has a "
            f"constraint coefficient past the limit of {MAX_CONSTRAINT_COEFFICIENT:g}: "
            "scale its row down"
        )
    return ConstraintArrays(
        matrix.indptr,
        matrix.indices,
        matrix.data,
        np.concatenate([lower, lowest[raised], np.full(len(lowered), -np.inf)]),
        np.concatenate([upper, np.full(len(raised), np.inf), highest[lowered]]),
    )
