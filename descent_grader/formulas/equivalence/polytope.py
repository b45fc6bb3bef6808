"""Sample the arrays under linear facts about each entry, such as D_(j+1) <= S_j - S_(j+1).

Drawing one entry at a time rarely satisfies several such facts, and never makes all of them tight.
At fixed sizes and scalars they describe a polytope, which linear programming can search.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from random import Random

from flint import fmpq

from descent_grader.formulas.equivalence.budget import OperationBudget
from descent_grader.formulas.equivalence.sampling import Sampler
from descent_grader.formulas.errors import EVALUATION_ERRORS
from descent_grader.formulas.nodes import Relation, make_difference
from descent_grader.formulas.numeric.evaluator import compile_expression
from descent_grader.formulas.numeric.linear_programming import maximize_linear
from descent_grader.formulas.numeric.matrices import get_entries
from descent_grader.formulas.numeric.points import (
    Point,
    get_coordinate,
    list_coordinates,
    replace_coordinate,
)
from descent_grader.formulas.numeric.scalars import ONE, ZERO, Scalar

type Row = list[Scalar]
"""[*a, b], which requires a·d <= b of a step d from the origin."""

_MAX_DIMENSION, _MAX_ROWS, _MAX_BITS = 24, 80, 64
_DIRECTIONS = {"<": (1,), "<=": (1,), ">": (-1,), ">=": (-1,), "=": (1, -1)}
"""For each sign, the signs of left - right that break the relation."""
_STRICT_MARGINS = ONE, fmpq(9, 10), fmpq(9999, 10000)


class Polytope:
    """The values of the arrays `names` that the facts allow, with the rest of `origin` fixed."""

    def __init__(self, sampler: Sampler, origin: Point, names: list[str]) -> None:
        self.sampler, self.origin, self.names = sampler, origin, names
        self.coordinates = list_coordinates(origin, names)
        self.rows: list[Row] = []
        magnitudes = (abs(x) + 1 for value in origin.values() for x in get_entries(value))
        self.radius = 4 * sum(magnitudes, ZERO)

    def move_origin(self, step: Sequence[Scalar]) -> Point:
        point = self.origin
        for coordinate, x in zip(self.coordinates, step, strict=True):
            point = replace_coordinate(point, coordinate, get_coordinate(point, coordinate) + x)
        return point

    @cached_property
    def probes(self) -> list[Point]:
        """The origin, a unit step along each coordinate, and a step that tests linearity."""
        units = [
            replace_coordinate(self.origin, x, get_coordinate(self.origin, x) + 1)
            for x in self.coordinates
        ]
        return [self.origin, *units, self.move_origin(_list_test_step(len(units)))]

    def linearize_relation(self, relation: Relation, values: Point) -> tuple[list[Row], bool]:
        """Return the rows of `relation` at the symbols `values`, and whether it is linear."""
        evaluate = compile_expression(make_difference(relation.left, relation.right))
        try:
            start, *moved, test = [evaluate(values | probe) for probe in self.probes]
        except EVALUATION_ERRORS:
            return [], True
        if any(type(x) is not fmpq for x in (start, *moved, test)):
            return [], False
        slopes = [x - start for x in moved]
        change = sum(map(fmpq.__mul__, slopes, _list_test_step(len(slopes)), strict=True), ZERO)
        directions = _DIRECTIONS.get(relation.sign, ()) if any(slopes) else ()
        rows = [[*(x * sign for x in slopes), -start * sign] for sign in directions]
        return rows, test == start + change

    def find_admissible_point(self, step: list[Scalar]) -> Point | None:
        """Stop just short of the boundary if it belongs to a strict inequality."""
        points = (self.move_origin([x * margin for x in step]) for margin in _STRICT_MARGINS)
        return next((x for x in points if self.sampler.is_admissible(x, self.names)), None)

    @cached_property
    def inner_point(self) -> Point | None:
        """A weighted mean of vertices, at which few facts are tight."""
        rng, size = Random(len(self.rows)), len(self.coordinates)
        # One vertex is far from all the facets together, and the others are random.
        objectives = [[-sum((row[j] for row in self.rows), ZERO) for j in range(size)]]
        objectives += [[fmpq(rng.randint(-2, 5)) for _ in range(size)] for _ in range(2)]
        steps = [maximize_linear(x, self.rows, self.radius)[0] for x in objectives]
        for row in self.rows:
            if not row[-1] and not any(
                sum(map(fmpq.__mul__, row, x, strict=False), ZERO) for x in steps
            ):
                steps.append(maximize_linear([-x for x in row[:-1]], self.rows, self.radius)[0])
        weights = [fmpq(n + 1, len(steps) * (len(steps) + 1)) for n in range(len(steps))]
        mean = [
            sum(map(fmpq.__mul__, weights, x, strict=True), ZERO) for x in zip(*steps, strict=True)
        ]
        return self.find_admissible_point(mean)

    def find_extreme_points(
        self, relations: list[Relation], base: Point, budget: OperationBudget
    ) -> Iterator[Point]:
        """Yield the points that come closest to breaking each of `relations`, or break it most.

        The other relations keep holding if they hold at `base`, since they may be premises.
        """
        linearized = [self.linearize_relation(relation, base)[0] for relation in relations]
        for own in linearized:
            kept = [
                row
                for rows in linearized
                if rows is not own and all(x[-1] >= 0 for x in rows)
                for row in rows
            ]
            for row in own:
                step, cost = maximize_linear(row[:-1], self.rows + kept, self.radius)
                budget.spend(cost)
                if point := self.find_admissible_point(step):
                    yield base | point


def _list_test_step(size: int) -> list[Scalar]:
    return [fmpq((-1) ** n * (17 + 5 * n), 7) for n in range(size)]


@lru_cache(maxsize=512)
def build_polytope(sampler: Sampler, sample_index: int) -> Polytope | None:
    """Return None unless the facts at that sample are few, and linear in the indexed arrays."""
    indexed = (name for fact in sampler.facts if fact.indices for name in fact.symbols)
    names = [name for name in dict.fromkeys(indexed) if name in sampler.domain.array_sizes]
    origin = sampler.get_point(sample_index, [], []) if names else None
    if not origin or len(list_coordinates(origin, names)) > _MAX_DIMENSION:
        return None
    entries = (x for value in origin.values() for x in get_entries(value))
    if any(type(x) is not fmpq or x.height_bits() > _MAX_BITS for x in entries):
        return None
    polytope = Polytope(sampler, origin, names)
    for fact, constraint in zip(sampler.domain.facts, sampler.facts, strict=True):
        if isinstance(fact, Relation) and not set(names).isdisjoint(constraint.symbols):
            for values in constraint.list_index_values(origin):
                rows, is_linear = polytope.linearize_relation(fact, values)
                polytope.rows += rows
                if not is_linear or len(polytope.rows) > _MAX_ROWS:
                    return None
    return polytope
