"""Satisfy assumed recurrences, such as w_(t+1) = w_t - eta g_t, by iterating them."""

from typing import NamedTuple

from flint import fmpq

from descent_grader.formulas.errors import MissingElementError
from descent_grader.formulas.nodes import Index, Node, Relation, Symbol
from descent_grader.formulas.numeric.evaluator import compile_expression
from descent_grader.formulas.numeric.matrices import get_entries
from descent_grader.formulas.numeric.points import Point
from descent_grader.formulas.numeric.scalars import convert_to_integer
from descent_grader.formulas.semantics.domain import Domain


class Recurrence(NamedTuple):
    fact: Node
    target: str
    subscript: Node
    value: Node
    index_name: str


def find_recurrences(domain: Domain) -> list[Recurrence]:
    """Return the facts that define each row of a matrix."""
    recurrences = []
    for fact in domain.facts:
        match fact:
            case Relation(Index(Symbol(target), (subscript,)), "=", value):
                indices = [name for name in subscript.free_symbols if name not in domain.sizes]
                if len(indices) == 1 and len(domain.array_sizes[target]) == 2:
                    recurrences.append(Recurrence(fact, target, subscript, value, indices[0]))
    return recurrences


def apply_recurrences(recurrences: list[Recurrence], point: Point) -> Point:
    length = max((point[recurrence.target].rows for recurrence in recurrences), default=-1)
    for step in range(length + 1):
        # The recurrences may depend on each other in any order within one step.
        for recurrence in recurrences * len(recurrences):
            local, matrix = point | {recurrence.index_name: fmpq(step)}, point[recurrence.target]
            try:
                row = convert_to_integer(compile_expression(recurrence.subscript)(local)) or 0
                entries = get_entries(compile_expression(recurrence.value)(local))
            except MissingElementError:
                continue
            if 1 <= row <= matrix.rows and len(entries) == matrix.columns:
                point = point | {recurrence.target: matrix.with_row(row - 1, entries)}
    return point
