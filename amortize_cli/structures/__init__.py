"""Feasible sets that users name in place of a matrix. Each serves items of every length."""

from amortize_cli.structures.clusters import Clusters
from amortize_cli.structures.ordering import Ordering
from amortize_cli.structures.tags import Tags
from amortize_cli.structures.tree import Tree

__all__ = ["Clusters", "Ordering", "Tags", "Tree"]
