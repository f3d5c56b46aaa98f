"""The page's look."""

SOLVER_COLOUR, OTHER_COLOUR = "#555555", "#999999"
# Greens answer from the constraints, blues from cached proofs, reds by approximation.
SOURCE_COLOURS = {
    "relaxation": "#a6dba0",
    "viterbi": "#66c2a5",
    "edmonds": "#41ae76",
    "knapsack": "#117777",
    "path": "#77aa55",
    "matching": "#558866",
    "flow": "#66ccbb",
    "closure": "#99bb88",
    "compiled": "#1b7837",
    "simplex": "#44aa99",
    "lp": "#ccbb44",
    "thm1": "#4477aa",
    "thm2": "#332288",
    "thm3": "#88ccee",
    "margin": "#9970ab",
    "most-frequent": "#ee7733",
    "top-k": "#ee6677",
    "net": "#aa3377",
    "solver": SOLVER_COLOUR,
}

CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2228; background: #fff;
  max-width: 72rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; margin: 0; }
h2 { font-size: 1.25rem; margin: 2.5rem 0 .75rem; padding-top: 1rem; border-top: 2px solid; }
h3 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
h4 { font-size: 1rem; margin: 1.25rem 0 .5rem; }
p, .notes, figcaption { color: #505a66; }
.notes { font-size: .9rem; padding-left: 1.2rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums;
  overflow-wrap: normal; }
th, td { padding: .35rem .55rem; text-align: left; border-bottom: 1px solid #e2e5e9; }
th { vertical-align: bottom; border-bottom-color: #1d2228; line-height: 1.25; }
td { white-space: nowrap; vertical-align: top; }
td:last-child { white-space: normal; min-width: 15rem; color: #505a66; }
td span { white-space: nowrap; }
.number { text-align: right; }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: .35rem 1rem;
  align-items: center; }
.bar { display: flex; height: 1.25rem; background: #f1f2f4; print-color-adjust: exact; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; list-style: none; padding: 0;
  margin: .5rem 0; font-size: .875rem; }
.legend i { display: inline-block; width: 1.2rem; margin-right: .4rem; vertical-align: middle; }
.charts { display: grid; gap: 1rem 2.5rem; margin-top: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); }
figure { margin: 0; break-inside: avoid; }
figure svg { width: 100%; height: auto; }
figure svg text { font-family: inherit !important; }
figcaption { font-size: .9rem; }
@media (max-width: 40rem) {
  h1 { font-size: 1.4rem; }
  h2 { font-size: 1.05rem; }
  thead { display: none; }
  tr { display: grid; grid-template-columns: repeat(3, 1fr); padding: .5rem 0;
    border-bottom: 1px solid #e2e5e9; }
  td, td.number { padding: .1rem 0; border: 0; text-align: left; }
  td.number::before { content: attr(data-heading); display: block; font-size: .75rem;
    color: #505a66; }
  td.number { white-space: normal; }
  td:nth-child(2) { order: -1; grid-column: span 2; font-weight: 600; white-space: normal; }
  td:last-child { grid-column: span 3; min-width: 0; font-size: .85rem; }
  .bars { grid-template-columns: 1fr; gap: 0; }
  .bar { margin-bottom: .5rem; }
}
"""
