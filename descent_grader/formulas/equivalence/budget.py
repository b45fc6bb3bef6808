"""Bound work by counting operations, so that no verdict depends on a clock."""

from functools import lru_cache
from typing import Any

from descent_grader.formulas.nodes import (
    TWO,
    Call,
    ClosedForm,
    Definition,
    Derivative,
    Expectation,
    ForAll,
    FunctionCall,
    Index,
    Iteration,
    Negate,
    Node,
    Number,
    Power,
    Size,
    Symbol,
    Vector,
    is_call,
    is_natural_literal,
)
from descent_grader.formulas.numeric.evaluator import MAX_TERMS
from descent_grader.formulas.numeric.matrices import Array, Value
from descent_grader.formulas.numeric.points import Coordinate, Evaluator, Point
from descent_grader.formulas.numeric.rational_function import PiecewiseRationalFunction
from descent_grader.formulas.tree import find_nodes, walk_tree

MAX_OPERATIONS = 900_000
"""The budget of one claim: under a second for any formula."""
_MAX_ENTRY_SEARCH_OPERATIONS = 100_000
_CALL_OVERHEAD = 20
_TRANSCENDENTAL_COST = 8
_CHEAP_FUNCTIONS = ("abs", "max", "min", "sign", "floor", "ceil", "relu", "len")

type AxisCounts = frozendict[str, int]
"""The number of axes of each array symbol."""


class BudgetExceededError(Exception):
    """The operation budget is exhausted."""


class OperationBudget:
    def __init__(self, max_operations: int) -> None:
        self.remaining = self.max_operations = max_operations

    @property
    def spent(self) -> int:
        return self.max_operations - self.remaining

    def spend(self, operation_count: int) -> None:
        self.remaining -= operation_count
        if self.remaining < 0:
            raise BudgetExceededError

    def allows_root_finding(self, coordinate: Coordinate) -> bool:
        """Return False once nonlinear root finding along an array's entries has had its share.

        A matrix inverse would otherwise exhaust the budget on a few arbitrary entries.
        """
        return coordinate[1] is None or self.spent <= _MAX_ENTRY_SEARCH_OPERATIONS

    def meter_evaluator(self, evaluate: Evaluator, cost: int) -> Evaluator:
        """Charge each call. How often a root finder evaluates a function is not known before."""

        def evaluate_metered(point: Point) -> Value:
            self.spend(cost + _CALL_OVERHEAD)
            value = evaluate(point)
            for entry in value.entries if type(value) is Array else (value,):
                if type(entry) is PiecewiseRationalFunction:
                    self.spend(entry.estimate_root_cost())
            return value

        return evaluate_metered


@lru_cache(maxsize=2048)
def estimate_cost(node: Node, axis_counts: AxisCounts = frozendict()) -> int:
    """Estimate the operations in one evaluation, in which each defined name is computed once."""
    values = [definition.value for definition in _find_definitions(node)]
    definition_cost = sum(_estimate_own_cost(value, axis_counts) for value in values)
    return _estimate_own_cost(node, axis_counts) + definition_cost


@lru_cache(maxsize=2048)
def _find_definitions(node: Node) -> frozenset[Definition]:
    """Return the definitions under `node` whose values vary, and so are not cached for good."""
    if not node.free_symbols:
        return frozenset()
    is_named = isinstance(node, Definition) and not isinstance(node, ClosedForm)
    return frozenset[Any]([node] if is_named else []).union(*map(_find_definitions, node.children))


@lru_cache(maxsize=2048)
def _estimate_own_cost(node: Node, axis_counts: AxisCounts) -> int:
    match node:
        case ClosedForm(_, value):
            return _estimate_own_cost(value, axis_counts)
        case Symbol(name) | Definition(name):
            default = isinstance(node, Definition) and bool(axis_counts)
            return (1, 10, 40)[axis_counts.get(name, default)]
        case Index(Symbol() | Definition()) | Size(Symbol() | Definition()):
            return 4 + sum(_estimate_own_cost(child, axis_counts) for child in node.children[1:])
    costs = [_estimate_own_cost(child, axis_counts) for child in node.children]
    total = 1 + sum(costs)
    match node:
        case Iteration(_, _, first, last):
            literals = find_nodes(Number, first, last, skip=Size)
            is_short = sum(costs[1:]) < 20 or (isinstance(last, Size) and costs[1] < 20)
            if is_short and all(x.text in ("0", "1", "2") for x in literals):
                return total * 4
            if is_natural_literal(first) and is_natural_literal(last) and len(last.text) < 3:
                return total * (int(last.text) + 1)
            return total * MAX_TERMS
        case Expectation(_, outcomes):
            return total * int(3 ** len(outcomes))
        case ForAll():
            return total * 40
        case FunctionCall():
            return total + 60
        case Call("eigenvalues" | "lambda_max" | "lambda_min" | "sigma_max"):
            return total + 600
        case Power(base, Negate(Number("1"))) if _has_matrix(base, axis_counts):
            return total + 300
        case Call("eye"):
            return total + 1000
        case Call("diag"):
            return total + 40
        case Call("inv" | "solve" | "det"):
            return total + 300
        case Power(base, exponent) if exponent != TWO and _has_matrix(base, axis_counts):
            return total + 1500
        case Derivative():
            return (total + 30) * 3
        case Call(name) if name not in _CHEAP_FUNCTIONS:
            return total + _TRANSCENDENTAL_COST
        case Power(_, exponent) if not is_natural_literal(exponent):
            return total + _TRANSCENDENTAL_COST
    return total


def _has_matrix(node: Node, axis_counts: AxisCounts) -> bool:
    return any(
        isinstance(part, Vector)
        or is_call(part, "eye", "diag")
        or (isinstance(part, Symbol | Definition) and axis_counts.get(part.name) == 2)
        for part in walk_tree(node, skip=Index)
    )
