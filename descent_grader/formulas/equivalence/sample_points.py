"""Generate the points at which a claim is tested: random samples and boundary points."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, combinations, islice, product

from flint import fmpq

from descent_grader.formulas.equivalence.budget import (
    BudgetExceededError,
    OperationBudget,
    estimate_cost,
)
from descent_grader.formulas.equivalence.line_search import LineSearch
from descent_grader.formulas.equivalence.polytope import build_polytope
from descent_grader.formulas.equivalence.sampling import STYLES, get_sampler
from descent_grader.formulas.errors import EVALUATION_ERRORS
from descent_grader.formulas.nodes import (
    And,
    Binding,
    Call,
    Derivative,
    Exists,
    FunctionCall,
    Iteration,
    Negate,
    Node,
    Not,
    Number,
    Piecewise,
    Power,
    Predicate,
    Relation,
    Symbol,
    UninterpretedCall,
    Vector,
    get_free_symbols,
    get_index_symbols,
    is_natural_literal,
    make_difference,
)
from descent_grader.formulas.numeric.boundaries import find_boundaries, find_equation_systems
from descent_grader.formulas.numeric.evaluator import compile_expression
from descent_grader.formulas.numeric.matrices import MAX_ENTRIES, Array
from descent_grader.formulas.numeric.points import (
    Evaluator,
    Point,
    list_coordinates,
)
from descent_grader.formulas.numeric.root_finding import (
    find_critical_points,
    solve_system,
)
from descent_grader.formulas.numeric.scalars import ZERO, Scalar
from descent_grader.formulas.semantics.domain import Domain
from descent_grader.formulas.tree import find_nodes, walk_tree

MAX_BOUNDARIES = 40
_SMOOTH = frozenset(
    {"exp", "sin", "cos", "sinh", "cosh", "mean", "total", "dot", "outer", "diag",
     "eye", "det", "trace", "var", "len", "with_eigenvalues", "sigmoid", "sigmoid_derivative",
     "softplus", "probabilities"}
)  # fmt: skip


class SamplePointGenerator:
    """Iterates over the test points for a claim about `subjects`."""

    def __init__(
        self, domain: Domain, subjects: list[Node], budget: OperationBudget,
        unknowns: tuple[str, ...] = (), ignored_boundaries: frozenset[Node] = frozenset(),
    ) -> None:  # fmt: skip
        self.domain, self.sampler, self.budget = domain, get_sampler(domain), budget
        self.nodes: list[Node] = list(walk_tree(*subjects))
        self.parameters = [x for n in self.nodes if isinstance(n, Exists) for x in n.variables]
        self.names = list(
            dict.fromkeys([*unknowns, *get_free_symbols(*subjects), *self.parameters])
        )
        self.indices = get_index_symbols(*subjects)
        self.unknowns = unknowns
        self.has_arrays = bool(domain.array_sizes) or any(isinstance(n, Vector) for n in self.nodes)
        axes = frozendict({name: len(sizes) for name, sizes in domain.array_sizes.items()})
        self.estimate_node_cost = partial(estimate_cost, axis_counts=axes)
        self.cost = (1 + sum(map(self.estimate_node_cost, subjects))) * (
            2 if self.parameters else 1
        )
        self.subjects, self.ignored_boundaries = subjects, ignored_boundaries
        self.is_logical = any(isinstance(subject, Predicate) for subject in subjects)
        self.is_smooth = not self.is_logical and not any(map(_is_nonanalytic, self.nodes))
        has_sized_terms = self.has_arrays and any(name in domain.array_sizes for name in self.names)
        has_sized_terms = has_sized_terms or any(isinstance(n, Iteration) for n in self.nodes)
        fixed = (*(domain.sizes if has_sized_terms else ()), *self.indices)
        self.variables = [name for name in self.names if name not in fixed and name[0] != "#"]
        self.systems = [system for subject in subjects for system in find_equation_systems(subject)]
        self.has_mixed_conditions = any(
            isinstance(n, (And, Not, Exists)) or (isinstance(n, Relation) and n.sign == "!=")
            for n in self.nodes
        )
        self.bases: list[Point] = []
        """The sample points from which the other points are derived."""

    @cached_property
    def boundaries(self) -> list[Node]:
        found = dict.fromkeys(x for subject in self.subjects for x in find_boundaries(subject))
        ignored = self.ignored_boundaries if self.is_smooth else frozenset()
        return [x for x in found if x.free_symbols and x not in ignored]

    @cached_property
    def line_search(self) -> LineSearch:
        return self.create_line_search(self.budget)

    def create_line_search(self, budget: OperationBudget) -> LineSearch:
        return LineSearch(
            self.sampler, self.boundaries, self.nodes, self.estimate_node_cost, budget
        )

    def _compile_metered(self, node: Node) -> Evaluator:
        return self.budget.meter_evaluator(compile_expression(node), self.estimate_node_cost(node))

    def __iter__(self) -> Iterator[Point]:
        for point in self._generate_points():
            self.budget.spend(self.cost)
            yield point

    def _generate_points(self) -> Iterator[Point]:
        is_high_dimensional = self.is_logical and len(self.variables) > 2
        sample_count = 8 if self.is_smooth else len(STYLES) if is_high_dimensional else 20
        samples = {}
        for sample_index in range(sample_count if self.names else 1):
            if (
                point := self.sampler.get_point(sample_index, self.names, self.indices)
            ) is not None:
                samples[sample_index] = point
                yield point
        bases = self.bases = list(samples.values())
        yield from self._search_polytopes(samples)
        if len(self.boundaries) > MAX_BOUNDARIES:
            raise BudgetExceededError
        for sample_index, base in enumerate(bases[:12]):
            yield from self._explore_neighborhood(base, sample_index)
        for base in bases[:2]:
            yield from self._find_stationary_points(base)
        for base in bases[:1]:
            yield from self._vary_powers(base)
            if not self.has_arrays and self.variables[1:] and not self.parameters:
                yield from (
                    self._vary_side_conditions(base)
                    if self.is_logical
                    else self._find_vertices(base)
                )

    def _search_polytopes(self, samples: dict[int, Point]) -> Iterator[Point]:
        """Yield inner and extreme points under linear facts about each entry."""
        subjects = self.subjects
        if not isinstance(subjects[0], Predicate):
            subjects = [Relation(subjects[0], "=", subjects[-1])]
        relations = find_nodes(Relation, *subjects, skip=(Relation, Binding))[:4]
        candidates = ((build_polytope(self.sampler, index), x) for index, x in samples.items())
        for polytope, base in islice(((x, base) for x, base in candidates if x), 3):
            self.budget.spend(self.cost * len(polytope.probes))
            yield from polytope.find_extreme_points(relations, base, self.budget)
            if self.has_degenerate_bases() and polytope.inner_point:
                self.bases.insert(0, base | polytope.inner_point)
                yield self.bases[0]

    def has_degenerate_bases(self) -> bool:
        """Return True if an array of the claim is constant or nearly zero at almost every base."""

        def is_informative(entries: list[Scalar]) -> bool:
            nonzero_count = sum(x != ZERO for x in entries)
            return len(entries) < 2 or (nonzero_count > 1 and any(x != entries[0] for x in entries))

        arrays = (name for name in self.variables if name in self.domain.array_sizes)
        return any(sum(is_informative(x[name].entries) for x in self.bases) < 2 for name in arrays)

    def _vary_powers(self, base: Point) -> Iterator[Point]:
        """Yield negative bases with even and fractional exponents, where (a^b)^c is not a^(bc)."""
        powers = [x for x in self.nodes if isinstance(x, Power) and x.exponent.free_symbols]
        nested = [power for power in powers if find_nodes(Power, power.base)]
        names = [
            x
            for x in get_free_symbols(*nested)
            if x in self.variables and type(base[x]) is not Array
        ]
        for values in (
            product((fmpq(-2), fmpq(2), fmpq(1, 2)), repeat=len(names[:4])) if names else ()
        ):
            point = base | dict(zip(names, values, strict=False))
            if self.sampler.is_admissible(point, names):
                yield point

    def generate_extreme_sizes(self) -> Iterator[Point]:
        """Yield points with arrays of length 1, and of a length well past the claim's constants."""
        domain = self.domain
        arrays = [domain.array_sizes[name] for name in self.names if name in domain.array_sizes]
        limits = [node.last for node in self.nodes if isinstance(node, Iteration)]
        matrix_sizes = get_free_symbols(
            *(x for sizes in domain.array_sizes.values() if sizes[1:] for x in sizes)
        )
        has_indexed_facts = any(fact.indices for fact in self.sampler.facts)
        for size in get_free_symbols(*chain(*arrays), *limits):
            if size not in domain.sizes or size in self.variables:
                continue
            max_length = (
                12 if has_indexed_facts else 30 if size in matrix_sizes else MAX_ENTRIES - 2
            )
            length = min(2 * self.find_largest_constant() + 7, max_length)
            cases = [] if size in matrix_sizes else [(1, "generic")]  # a 1 x p matrix is a vector
            cases += [] if self.is_smooth else [(length, "parallel"), (length, "simple")]
            for length, style in cases:
                self.budget.spend(self.cost * length)
                with suppress(*EVALUATION_ERRORS):
                    override = size, length
                    if point := self.sampler.get_point(
                        STYLES.index(style), self.names, self.indices, override
                    ):
                        yield point

    def find_largest_constant(self) -> int:
        """Return the largest literal or reciprocal of a literal, rounded up."""
        literals = [float(node.text) for node in self.nodes if isinstance(node, Number)]
        return math.ceil(min(max((max(x, 1 / x) for x in literals if x), default=1), 10**6))

    def check_size_boundaries(self, base: Point) -> None:
        """Give up if a boundary in a size exceeds the sampled sizes, as in min(1, 9/m)."""
        for boundary in self.boundaries:
            names = boundary.free_symbols
            if len(names) == 1 and names[0] in self.domain.sizes and names[0] not in self.variables:
                critical_points = find_critical_points(
                    compile_expression(boundary), base, (names[0], None)
                )
                if boundary not in self.ignored_boundaries and any(
                    size > 5 for size in critical_points
                ):
                    raise BudgetExceededError

    def _vary_side_conditions(self, base: Point) -> Iterator[Point]:
        """In `0 < x < 1 and L != 3`, fix L first and then vary x."""
        atoms = Counter(node for node in self.nodes if isinstance(node, Relation))
        unique = [atom for atom, count in atoms.items() if count == 1 and atoms.total() > 2]
        firsts = {}
        for atom in unique:
            names = [name for name in self.variables if name in atom.free_symbols]
            if 0 < len(names) < len(self.variables) and set(names).isdisjoint(self.unknowns):
                firsts[names[-1]] = [name for name in self.variables if name not in names]
        for first, others in list(firsts.items())[:3]:
            for point in self.line_search.generate_points(base, (first, None)):
                for other in others:
                    yield from self.line_search.generate_points(point, (other, None))

    def _find_vertices(self, base: Point) -> Iterator[Point]:
        """Yield the intersections of boundaries, which are the vertices of small regions."""
        relevant = [
            (s, s.free_symbols) for s in self.boundaries if s not in self.ignored_boundaries
        ]
        for group in islice(chain(*(combinations(relevant, n) for n in (2, 3))), 30):
            names = [name for name in self.variables if any(name in each for _, each in group)]
            if len(names) >= len(group):
                equations = [self._compile_metered(s) for s, _ in group]
                for point in solve_system(
                    equations, base, list_coordinates(base, names), nonlinear=False
                ):
                    if self.sampler.is_admissible(point, names):
                        yield point

    def _find_stationary_points(self, base: Point) -> Iterator[Point]:
        """Yield the stationary points of the difference of the sides of a quadratic inequality."""
        shapes = self.domain.array_sizes
        inequalities = [n for n in self.nodes if isinstance(n, Relation) and n.sign != "="]
        for difference in [make_difference(n.left, n.right) for n in inequalities[:4]]:
            names = [name for name in difference.free_symbols if name in self.variables]
            numbers = [n for n in names if n not in (*shapes, *self.domain.integers)]
            for group in [numbers, *([name] for name in names if name in shapes)]:
                if 1 < len(coordinates := list_coordinates(base, group)) <= 6:
                    gradient = Derivative(difference, tuple(map(Symbol, group)))
                    self.budget.spend(len(coordinates) ** 2 * self.estimate_node_cost(difference))
                    for point in solve_system(
                        [compile_expression(gradient)], base, coordinates, nonlinear=False
                    ):
                        if self.sampler.is_admissible(point, group):
                            yield point

    def _explore_neighborhood(self, base: Point, sample_index: int) -> Iterator[Point]:
        for name in self.variables:
            if sample_index < self._get_line_count(name):
                for point in self.line_search.generate_points(
                    base, list_coordinates(base, [name])[-(sample_index % 2)]
                ):
                    yield point
                    if name in self.parameters:
                        yield from self._solve_equations(point)
        for solution_index, point in enumerate(
            self._solve_equations(base) if sample_index < 2 + 6 * bool(self.systems) else ()
        ):
            yield point
            if (
                self.systems
                and self.has_mixed_conditions
                and solution_index < 3
                and sample_index < (1 if self.parameters else 2)
            ):
                yield from self._vary_solution(point)

    def _get_line_count(self, name: str) -> int:
        if len(self.variables) == 1 and not self.has_arrays:
            return 1
        if self.parameters or self.unknowns[1:]:
            return 2
        if name in self.unknowns:
            return 12
        return 5 if self.is_logical and not self.domain.array_sizes else 3

    def _vary_solution(self, point: Point) -> Iterator[Point]:
        """Vary a solution of the equations, since another condition may exclude some solutions."""
        fixed = (*self.domain.array_sizes, *self.parameters)
        for name in self.variables if self.variables[1:] else ():
            for neighbor in (
                self.line_search.generate_points(point, (name, None)) if name not in fixed else ()
            ):
                yield neighbor
                yield from self._solve_equations(neighbor, fixed_name=name)

    def _solve_equations(self, point: Point, fixed_name: str = "") -> Iterator[Point]:
        """Yield points where the equations hold, and where a vector under a norm is zero."""
        shapes, joint = self.domain.array_sizes, list(self.systems)
        if self.has_arrays and not fixed_name:
            joint += [(s,) for s in self.boundaries if _is_array_at(s, point)]
        if len(joint := list(dict.fromkeys(joint))) > MAX_BOUNDARIES:
            raise BudgetExceededError
        for system in joint:
            symbols = get_free_symbols(*system)
            names = [
                n
                for n in self.variables
                if n in symbols and n not in (fixed_name, *self.parameters)
            ]
            numbers = [name for name in names if name not in shapes]
            groups = [[name] for name in names if name in shapes]
            if main := [name for name in names if name in self.unknowns]:
                groups = [main, numbers] if system[1:] and main != numbers else [main]
            elif len(numbers) > 1 or self.has_arrays or system[1:]:
                groups.append(numbers)
            for group in filter(None, groups):
                coordinates = list_coordinates(point, group)
                equations = list(map(self._compile_metered, system))
                nonlinear = system in self.systems and self.budget.allows_root_finding(
                    coordinates[0]
                )
                for solved in solve_system(equations, point, coordinates, nonlinear):
                    if self.sampler.is_admissible(solved, group):
                        yield solved


def _is_array_at(node: Node, point: Point) -> bool:
    try:
        return type(compile_expression(node)(point)) is Array
    except EVALUATION_ERRORS:
        return False


def _is_nonanalytic(node: Node) -> bool:
    """Return False if `node` is analytic wherever it is defined, so that few samples suffice."""
    if isinstance(node, Power):
        exponent = node.exponent.operand if isinstance(node.exponent, Negate) else node.exponent
        return not is_natural_literal(exponent) and not isinstance(node.base, Number)
    if isinstance(node, Call):
        return node.name not in _SMOOTH
    return isinstance(node, UninterpretedCall | Piecewise | FunctionCall)
