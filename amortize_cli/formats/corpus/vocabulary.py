"""The columns of a corpus, and what SciPy, CVXPY, PuLP, MATLAB and the solvers call them."""

from __future__ import annotations

from amortize_cli.formats.column_names import Vocabulary
from amortize_cli.formats.corpus.decode import COLUMNS, ROW_NAMES
from amortize_cli.problem.stated import CONSTRAINT_COLUMNS

_ROW = "(a|b|rows?|cons?|constrs?|constraints?|eq|ineq|equality|inequality)"
_VARIABLE = "(x|y|cols?|columns?|vars?|variables?)"
_OWNER = f"({_ROW}|{_VARIABLE})"
_OBJECTIVE = "(obj|objective|model|problem|opt|optimi[sz]ation)"
_BOUND = "(bounds?|bnds?|limits?|rhs|lhs)"
_FOREIGN = {
    f"{_OWNER}?(lower|upper|lwr|upr|[lu]bs?)({_BOUND}|{_OWNER}|right)?"
    f"|{_OWNER}?(lo|low|up|hi|min|max){_BOUND}|{_OWNER}?(bounds|bnds|[lr]hs)|{_ROW}(min|max)"
    f"|(right|left)handsides?|{_VARIABLE}bound|[bhlu]|b(eq|ineq|le|ge|[lu][cx]?)|[lu]b[agx]|x[lu]"
    f"|lo|hi|c[lu]|ranges|[lr]hs(eq|ineq|[lu]b)|{_ROW}(senses?|types?|dirs?|directions?)|senses": (
        "Bound the rows of A by 'lower' and 'upper' (both for an equality), and a variable by a row"
    ),
    f"[ag]|a(eq|ub|lb|ineq|le|ge|sparse|csr|csc|coo|rows?|cols?|vals?|values?|index|start)"
    f"|{_ROW}?(mat|matrix|coeff?s|coefficients)|dense|indptr|indices|cons|constrs?"
    "|a?(eq|ineq|[lu]b)(dense|data|indptr|indices)|(in)?eq(s|uality|ualities)?"
    "|(lazy|linear|extra|side|eq|ineq|equality|inequality)?constraints?|sos[12]?": (
        "Put all rows of A in 'a_dense', or in 'a_indptr', 'a_indices' and 'a_data'"
    ),
    f"{_OBJECTIVE}?(direction|sense|goal)|(obj|opt)dir|minmax"
    "|(is)?(min|max)(imi[sz](e|ing|ation))?": "Write 'max' or 'min' in a column 'sense'",
    f"{_OBJECTIVE}?(const|constant|offset)(term)?|objcon|c0": "Rename it to 'offset'",
    f"[cf]|obj|{_OBJECTIVE}(coeff?s?|coefficients|vector)|colcost": (
        "Put the scores of the variables in 'objective'"
    ),
    "q|hessian|quad(ratic)?(obj|objective|terms?)?": "Linearise it, as objectives are linear",
    f"integrality|intcon|([cv]|{_VARIABLE})types?|cat|nonneg|binaries|generals"
    f"|(is)?(binary|boolean|integers?|(semi)?continuous){_VARIABLE}?|(int|bin)vars": (
        "Every variable is 0-1: if yours are too, drop it"
    ),
    f"(fixed|locked|forbidden|require[ds]?){_VARIABLE}?": (
        "List the variables that must be 1 in a program's own column 'required', and forbid one "
        "by a score of -inf (inf when minimising)"
    ),
    "struct|structure(type|kind|name|text)|(many|multi|single)roots?|atmostonce": (
        "State it in the column 'structure', as str(structure) does"
    ),
}
CORPUS = Vocabulary((*COLUMNS, "class_key", ROW_NAMES), _FOREIGN)
TABLE = Vocabulary(
    ("class_key", "sense", "offset", "structure", *CONSTRAINT_COLUMNS, ROW_NAMES), _FOREIGN
)
