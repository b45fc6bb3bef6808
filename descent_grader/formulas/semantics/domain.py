"""The set of points that a question's assumptions allow."""

from dataclasses import dataclass
from functools import lru_cache

from descent_grader.formulas.nodes import Node
from descent_grader.formulas.semantics.scope import FunctionClass


@dataclass(frozen=True, eq=False)
class Domain:
    """What sampling and proving need of an `AssumptionContext`, whose fields these are.

    Contexts that differ only in their names and definitions share one `Domain`, and so its sample
    points and its cached judgements.
    """

    facts: tuple[Node, ...]
    integers: frozenset[str]
    sizes: tuple[str, ...]
    array_sizes: dict[str, tuple[Node, ...]]
    function_classes: dict[str, FunctionClass]


@lru_cache(maxsize=1024)
def intern_domain(
    facts: tuple[Node, ...],
    integers: frozenset[str],
    sizes: tuple[str, ...],
    array_sizes: tuple[tuple[str, tuple[Node, ...]], ...],
    function_classes: tuple[tuple[str, FunctionClass], ...],
) -> Domain:
    return Domain(facts, integers, sizes, dict(array_sizes), dict(function_classes))
