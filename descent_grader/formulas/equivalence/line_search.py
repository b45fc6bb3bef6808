"""Move one coordinate of a point across every boundary of a claim and of its assumptions."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from flint import fmpq

from descent_grader.formulas.equivalence.budget import (
    OperationBudget,
)
from descent_grader.formulas.equivalence.sampling import Sampler
from descent_grader.formulas.equivalence.scalar_sampling import list_intervals
from descent_grader.formulas.errors import EVALUATION_ERRORS
from descent_grader.formulas.nodes import (
    IsInteger,
    Node,
    Relation,
    is_call,
    make_difference,
    make_integer,
)
from descent_grader.formulas.numeric.builtin_functions import floor
from descent_grader.formulas.numeric.evaluator import compile_expression
from descent_grader.formulas.numeric.points import (
    Coordinate,
    Evaluator,
    Point,
    get_coordinate,
    replace_coordinate,
)
from descent_grader.formulas.numeric.rational_function import NotRationalError
from descent_grader.formulas.numeric.root_finding import (
    GRID,
    Curve,
    find_rational_critical_points,
    sort_unique,
)
from descent_grader.formulas.numeric.scalars import Scalar, find_simplest_fraction, get_midpoint

_GENERIC = fmpq(414213562, 1000000007)
_BALL_COST_FACTOR, _RATIONAL_COST_FACTOR = 2, 12
"""How much slower arithmetic is on balls, and on rational functions, than on small fractions."""


class LineSearch:
    def __init__(
        self,
        sampler: Sampler,
        boundaries: list[Node],
        nodes: list[Node],
        estimate_node_cost: Callable[[Node], int],
        budget: OperationBudget,
    ) -> None:
        """`nodes` lists every node of the claim."""
        self.domain, self.sampler, self.boundaries = sampler.domain, sampler, boundaries
        self.estimate_node_cost, self.budget = estimate_node_cost, budget
        self.rounded_operands = [
            node.children[0]
            for node in nodes
            if isinstance(node, IsInteger) or is_call(node, "floor", "ceil", "int", "round")
        ]
        self.is_exact = True
        """Whether every boundary along every line was found exactly."""

    def generate_points(
        self, base: Point, coordinate: Coordinate, skip_smooth: bool = True
    ) -> Iterator[Point]:
        """Yield `base` with `coordinate` on each boundary and in each interval between them.

        With `skip_smooth`, yield nothing if the claim has no boundary along the line.
        """
        name, sampler = coordinate[0], self.sampler
        is_integer = name in self.domain.integers or name in self.domain.sizes
        coupled_names = {
            s
            for fact in sampler.facts
            if fact.equations and name in fact.symbols
            for s in fact.symbols
        }
        changed_names = {name} | coupled_names
        boundaries = [x for x in self.boundaries if not changed_names.isdisjoint(x.free_symbols)]
        boundaries += self._find_jumps(base, name)
        is_disconnected = any(
            not isinstance(f, Relation) and name in f.free_symbols for f in self.domain.facts
        )
        if skip_smooth and not (boundaries or is_integer or is_disconnected):
            return

        facts = [x for x in self.domain.facts if not changed_names.isdisjoint(x.free_symbols)]
        fact_cost = sum(map(self.estimate_node_cost, facts))

        def constrain_function(function: Evaluator) -> Evaluator:
            if not coupled_names:
                return function
            return lambda point: function(sampler.restore_equations(point, name))

        def move_if_admissible(value: Scalar) -> Point | None:
            self.budget.spend(fact_cost)
            point = replace_coordinate(base, coordinate, value)
            try:
                point = sampler.restore_equations(point, name) if coupled_names else point
            except EVALUATION_ERRORS:
                return None
            return point if sampler.is_admissible(point, changed_names) else None

        critical_points, irrational = [], []
        for fact in sampler.facts:
            for values in (
                () if changed_names.isdisjoint(fact.symbols) else fact.list_index_values(base)
            ):
                for function in map(constrain_function, fact.boundaries):
                    with suppress(NotRationalError):
                        critical_points += find_rational_critical_points(
                            function, base | values, coordinate
                        )
        for boundary in boundaries:
            cost = self.estimate_node_cost(boundary)
            function = constrain_function(compile_expression(boundary))
            try:
                metered = self.budget.meter_evaluator(function, _RATIONAL_COST_FACTOR * cost)
                critical_points += find_rational_critical_points(metered, base, coordinate)
            except NotRationalError:
                irrational.append(self.budget.meter_evaluator(function, _BALL_COST_FACTOR * cost))

        def build_grid(current: Scalar) -> list[Scalar]:
            grid = _build_grid(sort_unique(critical_points), current, is_integer)
            return [x for x in grid if move_if_admissible(x)]

        self.is_exact = self.is_exact and not irrational
        if not self.budget.allows_root_finding(coordinate):
            irrational = []
        grid = build_grid(get_coordinate(base, coordinate)) if irrational else []
        for function in irrational:
            curve = Curve(function, base, coordinate, is_integer)
            samples = curve.sample_values(grid)
            critical_points += curve.find_sign_changes(samples)
            # Between two grid points it may reach or cross zero without a net sign change.
            if extrema := curve.find_turning_points(samples):
                critical_points += extrema
                critical_points += curve.find_sign_changes(curve.sample_values(build_grid(grid[0])))
        test_values = _select_test_values(
            sort_unique(critical_points), is_integer, bool(irrational)
        )
        yield from filter(None, map(move_if_admissible, test_values))

    def _find_jumps(self, base: Point, name: str) -> list[Node]:
        """Return the boundaries at which a rounding function jumps nearest to `base`."""
        jumps: list[Node] = []
        for operand in self.rounded_operands:
            names = operand.free_symbols
            if name in names and all(other in base for other in names) and len(jumps) < 8:
                try:
                    below = int(floor(compile_expression(operand)(base)).p)
                except (*EVALUATION_ERRORS, AttributeError):
                    continue
                steps = (below, below + 1) if abs(below) < 10**30 else ()
                jumps += [make_difference(operand, make_integer(n)) for n in steps]
        return list(dict.fromkeys(jumps))


def _build_grid(critical_points: list[Scalar], current: Scalar, is_integer: bool) -> list[Scalar]:
    inner = [x for a, b in list_intervals(critical_points) for x in (a, (a + b) / 2, b)]
    grid = [*GRID, *inner, *map(get_midpoint, sort_unique([*critical_points, current]))]
    return sort_unique([fmpq(x.floor()) for x in grid] if is_integer else grid)


def _select_test_values(
    critical_points: list[Scalar], is_integer: bool, include_endpoints: bool
) -> list[Scalar]:
    if is_integer:
        near = {
            int(get_midpoint(x).floor()) + step for x in critical_points for step in (-1, 0, 1, 2)
        }
        near |= {int(((a + b) / 2).floor()) for a, b in list_intervals(critical_points)}
        return [fmpq(n) for n in sorted(near | set(range(-1, 5)), key=abs)]
    intervals = list_intervals(critical_points)
    values = [find_simplest_fraction(a, b) for a, b in intervals] + critical_points
    values += [a + (b - a) * _GENERIC for a, b in intervals]
    return values + [end for span in intervals for end in span] if include_endpoints else values
