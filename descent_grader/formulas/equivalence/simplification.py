"""Shrink a counterexample until a reader can check it by hand."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import permutations, product

from flint import fmpq

from descent_grader.formulas.equivalence.budget import BudgetExceededError, OperationBudget
from descent_grader.formulas.equivalence.sample_points import SamplePointGenerator
from descent_grader.formulas.equivalence.sampling import SMALL_SIZES, STYLES
from descent_grader.formulas.errors import EVALUATION_ERRORS
from descent_grader.formulas.numeric.matrices import Array, get_entries
from descent_grader.formulas.numeric.points import (
    Coordinate,
    Point,
    get_coordinate,
    list_coordinates,
    replace_coordinate,
)
from descent_grader.formulas.numeric.scalars import (
    Scalar,
    convert_to_integer,
    find_simplest_fraction,
    get_integer,
    get_midpoint,
)

MAX_OPERATIONS = 60_000
_SIMPLE_VALUES = [*map(get_integer, (1, 2, 0)), fmpq(-1), get_integer(3), fmpq(1, 2), fmpq(1, 4)]
_SIMPLE_VALUES += [*map(get_integer, (5, 10, 100)), fmpq(1, 10), fmpq(1, 20), fmpq(1, 100)]
"""In order of preference."""
_ANCHOR_VALUES = [fmpq(1), fmpq(1, 2), fmpq(2)]
_ROUNDING_TOLERANCES = [fmpq(1, 10**n) for n in (1, 2, 3, 5, 8)]
_SIMPLE_BITS, _IRRATIONAL_BITS = 7, 200
_MIN_SIZE = 2
"""At length 1, an array cannot be told from a number."""


def simplify_counterexample(
    point: Point, is_refuted: Callable[[Point], bool], points: SamplePointGenerator
) -> tuple[Point, int]:
    """Return a point with smaller arrays and simpler numbers, and the operations spent."""
    simplifier = _Simplifier(point, is_refuted, points)
    with suppress(BudgetExceededError, *EVALUATION_ERRORS):
        simplifier.simplify()
    return simplifier.point, simplifier.budget.spent


def _count_excess_bits(value: Scalar) -> int:
    return max(value.height_bits() - _SIMPLE_BITS, 0) if type(value) is fmpq else _IRRATIONAL_BITS


class _Simplifier:
    def __init__(
        self, point: Point, is_refuted: Callable[[Point], bool], points: SamplePointGenerator
    ) -> None:
        self.point, self.is_refuted, self.points = point, is_refuted, points
        self.domain, self.sampler = points.domain, points.sampler
        self.budget = OperationBudget(MAX_OPERATIONS)
        self.cost = points.cost + sum(map(points.estimate_node_cost, self.domain.facts))
        self.sizes = [x for x in self.domain.sizes if x in point and x not in points.variables]
        fixed = (*self.sizes, *points.indices, *points.parameters)
        self.names = [name for name in points.names if name not in fixed]
        """The symbols of the claim whose values may change."""

    def simplify(self) -> None:
        self.truncate_arrays()
        has_arrays = any(name in self.domain.array_sizes for name in self.names)
        is_large = any(self.point[size] > _MIN_SIZE for size in self.sizes)
        is_random = any(name.startswith("#weights") for name in self.names)
        if has_arrays and (is_large or is_random or self.measure_complexity(self.point)):
            self.resample_point()
        for _pass in range(2):
            if not self.simplify_coordinates():
                break
        if self.measure_complexity(self.point):
            self.move_along_boundaries()
            self.simplify_coordinates()

    def measure_complexity(self, point: Point) -> int:
        return sum(_count_excess_bits(x) for name in self.names for x in get_entries(point[name]))

    def accept_first(self, trials: Iterable[Point]) -> bool:
        """Move to the first of `trials` that is a counterexample. Return False if none is."""
        for trial in trials:
            longest = max([len(x.entries) for x in trial.values() if type(x) is Array], default=0)
            self.budget.spend(self.cost * (1 + longest // 10))
            changed = [name for name, x in trial.items() if x is not self.point.get(name)]
            with suppress(*EVALUATION_ERRORS):
                if self.sampler.is_admissible(trial, changed) and self.is_refuted(trial):
                    self.point = trial
                    return True
        return False

    def truncate_arrays(self) -> None:
        for size in self.sizes:
            lengths = range(_MIN_SIZE, min(convert_to_integer(self.point[size]) or 0, 13))
            self.accept_first(self.resize_point(size, length) for length in lengths)

    def resize_point(self, size: str, length: int) -> Point:
        point = self.point | {size: get_integer(length)}
        for name, array in self.point.items():
            if name in self.domain.array_sizes:
                rows, columns = self.sampler.compute_shape(name, point)
                if not (0 < rows <= array.rows and 0 < columns <= array.columns):
                    raise BudgetExceededError  # a size such as 5 - m
                if (rows, columns) != (array.rows, array.columns):
                    entries = [x for row in array.list_rows()[:rows] for x in row[:columns]]
                    point[name] = Array(rows, columns, entries)
        return point

    def resample_point(self) -> None:
        """Try small samples, since a truncated array need not satisfy the assumptions."""
        names, indices = self.points.names, self.points.indices
        samples = (
            self.sampler.get_point(index, names, indices, SMALL_SIZES)
            for index, style in enumerate(STYLES[:11])
            if style in ("simple", "signed", "tight", "zero", "parallel")
        )
        self.accept_first(x for x in samples if x and not self.measure_complexity(x))

    def simplify_coordinates(self) -> bool:
        """Give each coordinate the simplest value that works. Return True if any has changed."""
        previous = self.point
        for coordinate in list_coordinates(self.point, self.names):
            values = _generate_simpler_values(get_coordinate(self.point, coordinate))
            self.accept_first(replace_coordinate(self.point, coordinate, x) for x in values)
        return self.point is not previous

    def move_along_boundaries(self) -> None:
        """Fix one scalar at a simple value and solve for another, as when eta L must be near 2."""
        line_search = self.points.create_line_search(self.budget)
        fixed = (
            *self.domain.array_sizes,
            *self.sizes,
            *self.points.indices,
            *self.points.parameters,
        )
        scalars = [x for x in dict.fromkeys([*self.names, *self.point]) if x not in fixed]

        def search_line(base: Point, coordinate: Coordinate) -> bool:
            limit = self.measure_complexity(self.point)
            trials = line_search.generate_points(base, coordinate, skip_smooth=False)
            ranked = sorted(((self.measure_complexity(x), x) for x in trials), key=lambda x: x[0])
            return self.accept_first(trial for complexity, trial in ranked if complexity < limit)

        for coordinate in list_coordinates(self.point, self.names):
            if _count_excess_bits(get_coordinate(self.point, coordinate)):
                search_line(self.point, coordinate)
        for value, (anchor, other) in product(_ANCHOR_VALUES, permutations(scalars, 2)):
            if any(_count_excess_bits(self.point[x]) for x in (anchor, other)):
                self.budget.spend(10 * self.cost)
                search_line(self.point | {anchor: value}, (other, None))


def _generate_simpler_values(value: Scalar) -> Iterator[Scalar]:
    for simple in _SIMPLE_VALUES:
        if simple == value:
            return
        yield simple
    middle = get_midpoint(value)
    for tolerance in _ROUNDING_TOLERANCES if _count_excess_bits(value) and middle else ():
        error = abs(middle) * tolerance
        for low, high in (middle - error, middle), (middle, middle + error):
            rounded = find_simplest_fraction(low, high)
            if _count_excess_bits(rounded) < _count_excess_bits(value):
                yield rounded
