"""Draw a vector or a matrix in a given style, within the constraints on it."""

from collections.abc import Callable
from functools import partial
from random import Random

from flint import fmpq

from descent_grader.formulas.equivalence.constraints import (
    Constraint,
)
from descent_grader.formulas.equivalence.scalar_sampling import draw_scalar, sample_scalar
from descent_grader.formulas.errors import (
    IndeterminateValueError,
)
from descent_grader.formulas.numeric.matrices import (
    MAX_ENTRIES,
    Array,
    limit_height,
)
from descent_grader.formulas.numeric.points import (
    Point,
    list_coordinates,
    replace_coordinate,
)
from descent_grader.formulas.numeric.scalars import (
    ONE,
    Scalar,
)


def draw_array(name: str, rows: int, columns: int, style: str, rng: Random) -> Array:
    if not 0 < rows * columns <= MAX_ENTRIES:
        raise IndeterminateValueError
    if name.startswith("#function") and style != "generic":
        style = "signed"
    if style == "zero" and rng.random() < 0.4:
        style = "signed"  # one zero vector among others that are not
    if style == "parallel":
        entries = [draw_scalar(style, rng)] * (rows * columns)
    elif style in ("simple", "signed", "tight", "near"):
        entries = [fmpq(rng.randint(-2, 4)) for _ in range(rows * columns)]
    else:
        entries = [draw_scalar(style, rng) for _ in range(rows * columns)]
    return Array(rows, columns, entries)


def sample_entries(
    point: Point, name: str, facts: list[Constraint], style: str, rng: Random, is_integer: bool
) -> Point | None:
    """Draw each entry of `name` in turn, to satisfy facts about every entry."""
    point = point | {name: point[name].with_entries([None] * len(point[name].entries))}
    pending = [instance for fact in facts for instance in fact.list_instances(point)]
    for coordinate in list_coordinates(point, [name]):
        # Only the instances that this entry completes constrain it.
        probe = replace_coordinate(point, coordinate, ONE)
        ready: list[Constraint] = []
        waiting: list[Constraint] = []
        for instance in pending:
            (waiting if instance.has_missing_element(probe) else ready).append(instance)
        sampled = sample_scalar(point, coordinate, ready, style, rng, is_integer)
        if sampled is None:
            return None
        point, pending = sampled, waiting
    return point


def sample_rows(
    point: Point, name: str, facts: list[Constraint], style: str, rng: Random
) -> Point | None:
    """Scale each row of `name` in turn, to satisfy facts about every row such as ||g_t|| <= G."""
    rows = point[name].list_rows()
    point = point | {name: point[name].with_entries([None] * len(point[name].entries))}

    def scale_row(matrix: Array, row: int, scale: Scalar) -> Array:
        return matrix.with_row(row, [limit_height(x * scale) for x in rows[row]])

    for row in range(len(rows)):
        build_array = partial(scale_row, point[name], row)
        if (sampled := sample_parameter(point, name, build_array, facts, style, rng)) is None:
            return None
        point = point | {name: build_array(sampled)}
    return point


def sample_entries_independently(
    point: Point, name: str, facts: list[Constraint], style: str, rng: Random
) -> Point:
    """Draw each entry of a vector as if it filled the vector, which suits bounds on every entry."""
    array = point[name]

    def fill_array(value: Scalar) -> Array:
        return array.with_entries([value] * array.rows)  # type: ignore[no-any-return]

    for coordinate in list_coordinates(point, [name]) if array.columns == 1 else ():
        if (entry := sample_parameter(point, name, fill_array, facts, style, rng)) is not None:
            point = replace_coordinate(point, coordinate, entry)
    return point


def sample_parameter(
    point: Point,
    name: str,
    build_array: Callable[[Scalar], Array],
    facts: list[Constraint],
    style: str,
    rng: Random,
) -> Scalar | None:
    """Return a number t for which `facts` hold with `build_array(t)` as the value of `name`."""

    def set_array(trial: Point) -> Point:
        return trial | {name: build_array(trial["#parameter"])}

    composed = [fact.compose(set_array) for fact in facts]
    found = sample_scalar(point, ("#parameter", None), composed, style, rng)
    return found and found["#parameter"]
