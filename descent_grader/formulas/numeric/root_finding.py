"""Find zeros of expressions, along one coordinate or in several at once."""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from flint import arb, fmpq

from descent_grader.formulas.errors import EVALUATION_ERRORS, IndeterminateValueError
from descent_grader.formulas.numeric.builtin_functions import get_derivative
from descent_grader.formulas.numeric.dual_number import Dual
from descent_grader.formulas.numeric.matrices import Array, Identity, eliminate_rows, get_entries
from descent_grader.formulas.numeric.points import (
    Coordinate,
    Evaluator,
    Point,
    get_coordinate,
    replace_coordinate,
)
from descent_grader.formulas.numeric.rational_function import (
    NotRationalError,
    PiecewiseRationalFunction,
)
from descent_grader.formulas.numeric.scalars import (
    ONE,
    ZERO,
    Scalar,
    compare_scalars,
    find_simplest_fraction,
    get_midpoint,
)

_MAGNITUDES = [fmpq(1, 10**15), fmpq(1, 10**4), fmpq(1, 7), fmpq(3, 5), fmpq(8, 7), fmpq(12, 5)]
_MAGNITUDES += [fmpq(21, 5), fmpq(29, 4), fmpq(31), fmpq(10**4), fmpq(10**15), fmpq(10**300)]
GRID = sorted([ZERO, *_MAGNITUDES, *(-size for size in _MAGNITUDES)])
_ROOT_TOLERANCE = fmpq(1, 2**260)

type Samples = list[tuple[Scalar, Scalar | None]]
"""Arguments in increasing order, each with its value."""


def find_rational_critical_points(
    function: Evaluator, point: Point, coordinate: Coordinate
) -> list[Scalar]:
    """Return every zero and pole along `coordinate`, or raise `NotRationalError`."""
    try:
        value = function(
            replace_coordinate(point, coordinate, PiecewiseRationalFunction.create_variable())
        )
    except EVALUATION_ERRORS:
        return []
    entries = value.entries if type(value) is Array else [value]
    return [
        root
        for x in entries
        if type(x) is PiecewiseRationalFunction
        for root in x.find_critical_points()
    ]


class Curve(NamedTuple):
    """`function` along one `coordinate` of `point`."""

    function: Evaluator
    point: Point
    coordinate: Coordinate
    is_integer: bool = False

    def evaluate(self, x: Scalar) -> Scalar | None:
        """Return the value at `x`, `ZERO` itself if it is zero, or None if there is none."""
        try:
            value = self.function(replace_coordinate(self.point, self.coordinate, x))
            value = value.scale if type(value) is Identity else get_entries(value)[0]
            return value if compare_scalars(value) else ZERO
        except EVALUATION_ERRORS:
            return None

    def sample_values(self, grid: list[Scalar]) -> Samples:
        return [(x, self.evaluate(x)) for x in grid]

    def find_sign_changes(self, samples: Samples) -> list[Scalar]:
        """Return the first few zeros at which the sign changes between two of `samples`."""
        found = []
        for (a, fa), (b, fb) in pairwise(samples):
            if fa is None or fb is None or (fa is ZERO and fb is ZERO):
                continue
            if fa is ZERO or fb is ZERO:
                found.append(_rationalize_root(a if fa is ZERO else b))
            elif (fa > 0) != (fb > 0) and len(found) < 6:
                found.append(_refine_root(self.evaluate, a, fa, b, fb, self.is_integer))
        return found

    def find_turning_points(self, samples: Samples) -> list[Scalar]:
        """Return the first few local minima of |function| between `samples`."""

        def evaluate_derivative(point: Point) -> Scalar:
            dual = Dual(get_coordinate(point, self.coordinate), ONE, 1)
            perturbed = replace_coordinate(point, self.coordinate, dual) | {"#level": 1}
            return get_derivative(self.function(perturbed), 1)

        slope = self._replace(function=evaluate_derivative)
        defined = [(x, value) for x, value in samples if value is not None]
        found: list[Scalar] = []
        for (a, fa), (_, fb), (c, fc) in zip(defined, defined[1:], defined[2:], strict=False):
            if len(found) < 3 and ((fa > fb < fc and fb > 0) or (fa < fb > fc and fb < 0)):
                found += slope.find_sign_changes(slope.sample_values([a, c]))
        return found


def _refine_root(
    evaluate: Callable[[Scalar], Scalar | None], a: Scalar, fa: Scalar, b: Scalar, fb: Scalar,
    is_integer: bool,
) -> Scalar:  # fmt: skip
    """Bisect while the bracket is wide, then take secant steps."""
    last, before = (b, fb), (a, fa)
    for step in range(70):
        if is_integer and b - a <= 1:
            return b
        size = max(abs(a), abs(b))
        x = (a + b) / 2
        if a * b > 0 and size > 4 * min(abs(a), abs(b)):
            x = get_midpoint(arb(a * b).sqrt()) * (1 if a > 0 else -1)
        elif not is_integer and step < 40:
            guess = arb(last[0]) - arb(last[1]) * (last[0] - before[0]) / (last[1] - before[1])
            if a < guess < b:
                x = get_midpoint(guess)
                if abs(x - last[0]) < _ROOT_TOLERANCE * size:
                    return _rationalize_root(x)
        if is_integer:
            x = min(max(fmpq(x.floor()), a + 1), b - 1)
        fx = evaluate(x)
        if fx is None or fx is ZERO:
            return x if is_integer or fx is None else _rationalize_root(x)
        last, before = (x, fx), last
        a, fa, b, fb = (x, fx, b, fb) if (fx > 0) == (fa > 0) else (a, fa, x, fx)
    return find_simplest_fraction(a, b)  # a jump or a pole


def _rationalize_root(x: Scalar) -> Scalar:
    """Return the simple fraction that `x` approximates, or else a narrow ball around `x`."""
    if x.height_bits() < 200:
        return x
    error = abs(x) * _ROOT_TOLERANCE
    simple = find_simplest_fraction(x - error, x + error)
    return simple if simple.height_bits() < 100 else arb(x) + arb(0, 1) * error


def find_critical_points(function: Evaluator, point: Point, coordinate: Coordinate) -> list[Scalar]:
    try:
        return find_rational_critical_points(function, point, coordinate)
    except NotRationalError:
        curve = Curve(function, point, coordinate)
        return curve.find_sign_changes(curve.sample_values(GRID))


def sort_unique(values: list[Scalar]) -> list[Scalar]:
    """Sort `values` without duplicates. A fraction replaces a ball that contains it."""
    kept: list[Scalar] = []
    for x in sorted(filter(_is_representable, values), key=get_midpoint):
        if not kept or x > kept[-1]:
            kept.append(x)
        elif type(x) is fmpq and x.height_bits() < 200:
            kept[-1] = x
    return kept


def _is_representable(x: Scalar) -> bool:
    try:
        get_midpoint(x)
    except IndeterminateValueError:
        return False
    return True


def _compute_residuals(equations: list[Evaluator], point: Point) -> list[Scalar]:
    return [x for equation in equations for x in get_entries(equation(point))]


def _is_solution(equations: list[Evaluator], point: Point) -> bool:
    return all(compare_scalars(x) == 0 for x in _compute_residuals(equations, point))


def solve_linear_system(
    equations: list[Evaluator], point: Point, coordinates: list[Coordinate]
) -> tuple[Point | None, int] | None:
    """Return a solution or None, and the rank; or None if `equations` are not linear."""
    start = _compute_residuals(equations, point)
    jacobian, far, expected = [], point, start
    for count, coordinate in enumerate(coordinates):
        perturbed = _compute_residuals(
            equations, replace_coordinate(point, coordinate, get_coordinate(point, coordinate) + 1)
        )
        if len(perturbed) != len(start):
            raise IndeterminateValueError
        jacobian.append([x - x0 for x, x0 in zip(perturbed, start, strict=True)])
        step = fmpq(-7919 - 104729 * count, 1009)
        far = replace_coordinate(far, coordinate, get_coordinate(point, coordinate) + step)
        expected = [x + step * column for x, column in zip(expected, jacobian[-1], strict=True)]
    if any(map(compare_scalars, _compute_residuals(equations, far), expected, strict=False)):
        return None
    rows = [[*(column[i] for column in jacobian), -x] for i, x in enumerate(start)]
    pivots = eliminate_rows(rows, len(coordinates))[0]
    if any(compare_scalars(row[-1]) for row in rows[len(pivots) :]):
        return None, len(pivots)
    for row, pivot in zip(rows, pivots, strict=False):
        point = replace_coordinate(
            point, coordinates[pivot], get_coordinate(point, coordinates[pivot]) + row[-1]
        )
    return (point, len(pivots)) if _is_solution(equations, point) else None


def solve_system(
    equations: list[Evaluator], point: Point, coordinates: list[Coordinate], nonlinear: bool = True
) -> list[Point]:
    """Return some solutions of `equations` that differ from `point` only at `coordinates`."""
    try:
        linear = solve_linear_system(equations, point, coordinates)
        if linear is not None:
            return [linear[0]] if linear[0] else []
    except EVALUATION_ERRORS:
        pass
    return (
        list(islice(_solve_sequentially(equations, point, coordinates[:3]), 8)) if nonlinear else []
    )


def _solve_sequentially(
    equations: list[Evaluator], point: Point, coordinates: list[Coordinate]
) -> Iterator[Point]:
    try:
        unsolved = next((e for e in equations if not _is_solution([e], point)), None)
    except EVALUATION_ERRORS:
        return
    if unsolved is None:
        yield point
        return
    for coordinate in coordinates:
        for root in sort_unique(find_critical_points(unsolved, point, coordinate))[:4]:
            others = [other for other in coordinates if other != coordinate]
            yield from _solve_sequentially(
                equations, replace_coordinate(point, coordinate, root), others
            )
