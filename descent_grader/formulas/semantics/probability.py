"""Bind expectations and variances.

A random variable is an array with one entry, or row, for each outcome of a finite sample space.
"""

from descent_grader.formulas.nodes import (
    Call,
    Definition,
    Expectation,
    Multiply,
    Node,
    Number,
    Symbol,
    get_free_symbols,
    make_difference,
)

OUTCOME = "#outcome"
"""The prefix of the symbols that index outcomes."""
OUTCOME_COUNT = Number("3")


def get_weights_name(outcome: str) -> str:
    return outcome.replace(OUTCOME, "#weights")


def find_outcomes(*nodes: Node) -> tuple[str, ...]:
    return tuple(sorted(name for name in get_free_symbols(*nodes) if name.startswith(OUTCOME)))


def make_expectation(body: Node, given: Node | None = None) -> Node:
    """Return E[body], or E[body | given] for a variable that is independent of the others."""
    fixed = find_outcomes(given) if given else ()
    outcomes = tuple(outcome for outcome in find_outcomes(body) if outcome not in fixed)
    distributions = tuple(
        Definition(x.replace(OUTCOME, "Pr"), Call("probabilities", (Symbol(get_weights_name(x)),)))
        for x in outcomes
    )
    return Expectation(body, outcomes, distributions) if outcomes else body


def make_covariance(a: Node, b: Node) -> Node:
    """Return E[(a - E a)·(b - E b)]. For vectors it is the trace of the covariance matrix."""
    deviations = tuple(make_difference(x, make_expectation(x)) for x in (a, b))
    return make_expectation(Multiply(deviations, "·"))
