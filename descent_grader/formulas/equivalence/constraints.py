"""Assumed facts, compiled for sampling."""

from collections.abc import Callable, Container
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from descent_grader.formulas.errors import (
    EVALUATION_ERRORS,
    MissingElementError,
)
from descent_grader.formulas.nodes import (
    ForAll,
    Node,
    Relation,
    get_index_symbols,
    make_difference,
)
from descent_grader.formulas.numeric.boundaries import find_boundaries
from descent_grader.formulas.numeric.evaluator import (
    compile_expression,
    compile_predicate,
)
from descent_grader.formulas.numeric.matrices import (
    Array,
)
from descent_grader.formulas.numeric.points import (
    Evaluator,
    Point,
)
from descent_grader.formulas.numeric.scalars import (
    get_integer,
)


class Constraint(NamedTuple):
    test: Evaluator
    boundaries: list[Evaluator]
    equations: list[Evaluator]
    symbols: list[str]
    indices: list[str]
    """The fact holds for every value of these."""
    is_exact: bool
    """Whether it is an equation or is quantified, so that a random value rarely satisfies it."""

    def list_index_values(self, point: Point) -> tuple[Point, ...]:
        """Return each assignment to `indices`, up to the longest axis of the fact's arrays."""
        if not self.indices:
            return ({},)
        arrays = [x for name in self.symbols if type(x := point.get(name)) is Array]
        arrays = arrays or [x for x in point.values() if type(x) is Array]
        longest = max([max(x.rows, x.columns) for x in arrays], default=0)
        return _list_assignments(tuple(self.indices), longest)

    def list_instances(self, point: Point) -> list[Constraint]:
        """Return a constraint without indices for each of `list_index_values`."""
        return [
            self.compose(values.__ror__)._replace(indices=[])
            for values in self.list_index_values(point)
        ]

    def compose(self, transform: Callable[[Point], Point]) -> Constraint:
        """Return the constraint that `transform(point)` satisfies this one."""

        def compose_evaluator(evaluate: Evaluator) -> Evaluator:
            return lambda point: evaluate(transform(point))

        boundaries = list(map(compose_evaluator, self.boundaries))
        return self._replace(test=compose_evaluator(self.test), boundaries=boundaries)

    def holds(self, point: Point) -> bool:
        for values in self.list_index_values(point):
            try:
                if not self.test(point | values if values else point):
                    return False
            except MissingElementError:
                continue
            except EVALUATION_ERRORS:
                return False
        return True

    def has_missing_element(self, point: Point) -> bool:
        try:
            self.test(point)
        except EVALUATION_ERRORS as error:
            return isinstance(error, MissingElementError)
        return False


@lru_cache(maxsize=64)
def _list_assignments(names: tuple[str, ...], last: int) -> tuple[Point, ...]:
    choices = product(map(get_integer, range(last + 1)), repeat=len(names))
    return tuple(dict(zip(names, values, strict=True)) for values in choices)


def are_satisfied(constraints: list[Constraint], point: Point) -> bool:
    return all(constraint.holds(point) for constraint in constraints)


def compile_constraint(node: Node, sizes: Container[str]) -> Constraint:
    indices = [name for name in get_index_symbols(node) if name not in sizes]
    is_equation = isinstance(node, Relation) and node.sign == "="
    equations = [make_difference(*node.children)] if is_equation else []
    return Constraint(
        compile_predicate(node),
        list(map(compile_expression, find_boundaries(node))),
        list(map(compile_expression, equations)),
        [name for name in node.free_symbols if name not in indices],
        indices,
        is_equation or isinstance(node, ForAll),
    )
