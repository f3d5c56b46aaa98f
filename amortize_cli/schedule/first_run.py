"""The kernels that `auto` needs for most matrices, which a first run compiles on several cores."""

from __future__ import annotations

from amortize_cli.methods.argmax import pick_best_options
from amortize_cli.methods.closure import is_closure
from amortize_cli.methods.simplex.model import relax_class
from amortize_cli.methods.simplex.pivot import optimise
from amortize_cli.methods.simplex.search import search
from amortize_cli.problem.constraints import canonical_form, columns_of
from amortize_cli.problem.groups import pack_groups
from amortize_cli.problem.layouts import refine_layouts
from amortize_cli.problem.network import has_short_columns
from amortize_cli.problem.numbers.integer_rows import convert_rows
from amortize_cli.problem.parts import label_parts
from amortize_cli.proof.feasibility import packed_rows_hold
from amortize_cli.proof.verdict import judge_offers

# Helpers start at the top, with the slowest. The run itself needs those at the bottom first.
USUAL_KERNELS = (
    search,
    optimise,
    packed_rows_hold,
    relax_class,
    label_parts,
    is_closure,
    has_short_columns,
    judge_offers,
    columns_of,
    pick_best_options,
    pack_groups,
    canonical_form,
    convert_rows,
    refine_layouts,
)
