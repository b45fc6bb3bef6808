"""Draw one number in a given style, within the constraints on it."""

from collections.abc import Iterator
from itertools import pairwise
from random import Random

from flint import fmpq

from descent_grader.formulas.equivalence.constraints import Constraint, are_satisfied
from descent_grader.formulas.numeric.points import (
    Coordinate,
    Point,
    replace_coordinate,
)
from descent_grader.formulas.numeric.root_finding import (
    find_critical_points,
    sort_unique,
)
from descent_grader.formulas.numeric.scalars import (
    ZERO,
    Scalar,
    find_simplest_fraction,
    get_midpoint,
)

_SIMPLE_VALUES = [
    fmpq(*pair) for pair in [(1, 1), (2, 1), (3, 1), (1, 2), (4, 1), (5, 1), (3, 2), (1, 4)]
]
_MARGIN = fmpq(1, 10**14)


def draw_scalar(style: str, rng: Random, is_integer: bool = False) -> Scalar:
    sign = rng.choice((1, 1, -1))
    if style == "zero":
        return ZERO
    if is_integer:
        top = {"simple": 4, "huge": 400, "generic": 30}.get(style, 6)
        return fmpq(rng.randint(1, top) * (1 if style == "simple" else sign))
    if style == "generic":
        return fmpq(sign * rng.randrange(10**7, 4 * 10**9), 1000000007)
    if style in ("tiny", "huge"):
        size = fmpq(10) ** rng.choice((3, 7, 13, 25))
        return sign * rng.choice(_SIMPLE_VALUES) * (size if style == "huge" else 1 / size)
    return rng.choice(_SIMPLE_VALUES) * (1 if style == "simple" else sign)


def list_intervals(critical_points: list[Scalar]) -> list[tuple[Scalar, Scalar]]:
    """Return the open intervals between `critical_points`, and one beyond each end."""
    ends = list(map(get_midpoint, critical_points)) or [ZERO]
    extent = 3 * max(abs(ends[0]), abs(ends[-1]), fmpq(1))
    intervals = pairwise([ends[0] - extent, *ends, ends[-1] + extent])
    return [(a + (b - a) * _MARGIN, b - (b - a) * _MARGIN) for a, b in intervals if a < b]


def _generate_candidates(
    style: str, critical_points: list[Scalar], rng: Random
) -> Iterator[Scalar]:
    intervals = list_intervals(critical_points)
    rng.shuffle(intervals)
    critical_points = rng.sample(critical_points, len(critical_points))
    if style in ("tight", "zero"):
        yield from critical_points
    for a, b in intervals:
        if style in ("near", "tiny", "huge"):
            yield rng.choice((a, b))
        elif style == "generic":
            yield a + (b - a) * fmpq(rng.randrange(1, 10**6), 10**6 + 3)
        else:
            start, end = rng.choice(((0, 8), (1, 4), (4, 7), (0, 2), (6, 8), (2, 6)))
            yield find_simplest_fraction(a + (b - a) * start / 8, a + (b - a) * end / 8)
    yield from critical_points


def sample_scalar(
    point: Point,
    coordinate: Coordinate,
    facts: list[Constraint],
    style: str,
    rng: Random,
    is_integer: bool = False,
) -> Point | None:
    """Return `point` with a value at `coordinate` that satisfies `facts`, or None."""
    unconstrained = replace_coordinate(point, coordinate, draw_scalar(style, rng, is_integer))
    is_satisfied = are_satisfied(facts, unconstrained)
    if is_satisfied and (style not in ("tight", "near") or not facts):
        return unconstrained
    boundaries = (
        (boundary, unconstrained | values)
        for fact in facts
        for values in fact.list_index_values(unconstrained)
        for boundary in fact.boundaries
    )
    critical_points = sort_unique(
        [
            x
            for boundary, case in boundaries
            for x in find_critical_points(boundary, case, coordinate)
        ]
    )
    for value in _generate_candidates(style, critical_points, rng):
        below = fmpq(get_midpoint(value).floor())
        for x in (below, below + 1, below - 1) if is_integer else (value,):
            trial = replace_coordinate(point, coordinate, x)
            if are_satisfied(facts, trial):
                return trial
    return unconstrained if is_satisfied else None
