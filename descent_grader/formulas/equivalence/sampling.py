"""Sample points that satisfy the assumptions: simple, generic and boundary points."""

import zlib
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from random import Random

from flint import fmpq

from descent_grader.formulas.equivalence.array_sampling import (
    draw_array,
    sample_entries,
    sample_entries_independently,
    sample_parameter,
    sample_rows,
)
from descent_grader.formulas.equivalence.constraints import (
    Constraint,
    are_satisfied,
    compile_constraint,
)
from descent_grader.formulas.equivalence.recurrences import apply_recurrences, find_recurrences
from descent_grader.formulas.equivalence.scalar_sampling import draw_scalar, sample_scalar
from descent_grader.formulas.errors import (
    EVALUATION_ERRORS,
)
from descent_grader.formulas.nodes import (
    FunctionCall,
    Index,
    Relation,
    Symbol,
    UninterpretedCall,
    get_free_symbols,
)
from descent_grader.formulas.numeric.evaluator import (
    build_sample_function,
    compile_expression,
)
from descent_grader.formulas.numeric.matrices import (
    Array,
    Value,
    get_entries,
    make_column,
)
from descent_grader.formulas.numeric.points import (
    Point,
    list_coordinates,
)
from descent_grader.formulas.numeric.root_finding import (
    solve_system,
)
from descent_grader.formulas.numeric.scalars import (
    ONE,
    Scalar,
    convert_to_integer,
    divide,
    get_integer,
)
from descent_grader.formulas.semantics.domain import Domain
from descent_grader.formulas.tree import find_nodes

# The style of each sample. A "tight" point is on every boundary that the assumptions allow. At a
# "parallel" point the entries of each vector are equal.
STYLES = ["simple", "generic", "tight", "signed", "zero", "generic", "parallel", "mixed"]
STYLES += ["tiny", "huge", "tight", "near", "parallel", "parallel", "parallel", *["mixed"] * 21]
_MIXED = ["signed", "signed", "generic", "tight", "tight", "near", "zero", "tiny", "huge"]
_SIZES = [(2, 3, 4), (3, 2, 5), (4, 3, 2), (5, 2, 3), (3, 4, 2), (2, 2, 2), (7, 2, 3), (3, 3, 3)]

type SizeOverride = tuple[str, int] | None
"""A size symbol, and the value to give it."""
SMALL_SIZES = "*", 2
"""The override for readable points: every size is 2, and all outcomes are equally likely."""


class Sampler:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.facts = [compile_constraint(fact, domain.sizes) for fact in domain.facts]
        self.order = self._order_symbols()
        self.recurrences = find_recurrences(domain)
        self.recurrence_targets = {recurrence.target for recurrence in self.recurrences}
        self.constraints_by_symbol: dict[str, list[Constraint]] = {
            name: [] for name in ["", *self.order]
        }
        """The constraints to satisfy when each symbol is sampled. Those under "" come last."""
        for fact in self.facts:
            is_deferred = not self.recurrence_targets.isdisjoint(fact.symbols)
            last = "" if is_deferred else max(fact.symbols, key=self.order.index, default="")
            self.constraints_by_symbol[last].append(fact)
        self.points: dict[tuple[int, SizeOverride], Point | None] = {}
        self.unconstrained_values: dict[tuple[int, SizeOverride, str, bool], Value] = {}
        """Kept so that claims share value objects, by which `memoize_evaluator` knows a point."""

    def _order_symbols(self) -> list[str]:
        """Return the sampling order: sizes first, and a bounded symbol after its bound."""
        names = [name for fact in self.facts for name in fact.symbols]
        fact_counts = Counter(names)
        hidden = [name for name in names if name.startswith(("#weights", "#function"))]
        calls = find_nodes(FunctionCall, *self.domain.facts)
        bounds = get_free_symbols(*(bound for call in calls for bound in call.children[2:]))
        names = list(dict.fromkeys([*self.domain.sizes, *hidden, *bounds, *names]))
        for node in self.domain.facts:
            sides = node.children if isinstance(node, Relation) else ()
            for side, other in zip(sides, sides[::-1], strict=True):
                side = side.children[-1] if isinstance(side, UninterpretedCall) else side
                side = side.array if isinstance(side, Index) else side
                rest = [name for name in other.free_symbols if name in names]
                if isinstance(side, Symbol) and side.name in set(names) - set(self.domain.sizes):
                    has_compound_bound = other.children or side.name in self.domain.array_sizes
                    # B <= J_k is always satisfiable after J. Before J, it leaves only constant J.
                    if isinstance(other, Symbol) and fact_counts[other.name] == 1:
                        has_compound_bound = has_compound_bound and fact_counts[side.name] == 1
                    last = max(map(names.index, rest), default=0)
                    if has_compound_bound and names.index(side.name) < last:
                        names.remove(side.name)
                        names.insert(last, side.name)
        return names

    def is_admissible(self, point: Point, changed: Collection[str]) -> bool:
        """Return True if the assumptions still hold after the symbols in `changed` have changed."""
        for name in changed:
            if name in self.domain.sizes and (convert_to_integer(point[name]) or 0) < 1:
                return False
            if name in self.domain.integers and convert_to_integer(point[name]) is None:
                return False
        changed_names = set(changed)
        return all(x.holds(point) for x in self.facts if not changed_names.isdisjoint(x.symbols))

    def restore_equations(self, point: Point, name: str) -> Point:
        """After `name` has changed, restore each assumed equation by changing another scalar."""
        for fact in self.facts:
            if fact.equations and name in fact.symbols and not fact.indices:
                fixed = (name, *self.domain.sizes, *self.domain.array_sizes)
                for other in [s for s in fact.symbols if s not in fixed][-1:]:
                    at_zero, at_one = (fact.equations[0](point | {other: fmpq(x)}) for x in (0, 1))
                    if type(at_zero) is not Array:
                        point = point | {other: divide(at_zero, at_zero - at_one)}
        return point

    def get_point(
        self, sample_index: int, names: list[str], indices: list[str], override: SizeOverride = None
    ) -> Point | None:
        """Return sample `sample_index` with values for `names`, or None if none was found."""
        key = sample_index, override
        if key not in self.points:
            attempts = (
                self._try_sample(sample_index, n, override) for n in range(2 if override else 12)
            )
            self.points[key] = next((found for found in attempts if found is not None), None)
        point = self.points[key]
        if point is None:
            return None
        point = dict(point)
        for name in names:
            if name not in point:
                is_index = name in indices and name not in self.domain.array_sizes
                if (value_key := (*key, name, is_index)) not in self.unconstrained_values:
                    rng = Random(zlib.crc32(name.encode()) * 64 + sample_index)
                    self.unconstrained_values[value_key] = (
                        get_integer(rng.choice((1, 1, 2, 2, 2, 3)))
                        if is_index
                        else self._draw_value(name, point, _choose_style(sample_index, rng), rng)
                    )
                point[name] = self.unconstrained_values[value_key]
        return point

    def _try_sample(self, sample_index: int, attempt: int, override: SizeOverride) -> Point | None:
        rng = Random(sample_index * 100 + attempt)
        point: Point | None = {}
        for position, name in enumerate(self.order):
            assert point is not None
            style = (
                _choose_style(sample_index, rng)
                if attempt < 3
                else rng.choice(("signed", "simple", "tight"))
            )
            if name in self.domain.sizes:
                size = (
                    _SIZES[(sample_index + attempt) % len(_SIZES)][position % 3] + attempt // 8 * 2
                )
                point[name] = get_integer(
                    override[1] if override and override[0] in (name, "*") else size
                )
            elif name.startswith("#weights") and override == SMALL_SIZES:
                point[name] = make_column([ONE] * self.compute_shape(name, point)[0])
            elif minimizer := self._try_minimizer(name, point):
                point = minimizer
            elif name in self.domain.array_sizes:
                point = self._sample_array(name, point, style, rng)
            else:
                facts, is_integer = self.constraints_by_symbol[name], name in self.domain.integers
                point = sample_scalar(point, (name, None), facts, style, rng, is_integer)
            if point is None or not are_satisfied(self.constraints_by_symbol[name], point):
                return None
        assert point is not None
        try:
            point = apply_recurrences(self.recurrences, point)
        except EVALUATION_ERRORS:
            return None
        return point if are_satisfied(self.constraints_by_symbol[""], point) else None

    def _try_minimizer(self, name: str, point: Point) -> Point | None:
        """Set `name` to the centre of a sample function, which solves facts such as ∇f(x) = 0."""
        facts = self.constraints_by_symbol[name]
        if not self.domain.function_classes or not any(x.is_exact for x in facts):
            return None
        for call in find_nodes(FunctionCall, *self.domain.facts):
            if call.argument == Symbol(name) and set(call.free_symbols) <= {name, *point}:
                function = build_sample_function(call, point)
                value = self._draw_value(name, point, "simple", Random(0))
                centres = [function.get_term(n).centre for n in range(len(get_entries(value)))]
                trial = point | {
                    name: value.with_entries(centres) if type(value) is Array else centres[0]
                }
                if are_satisfied(facts, trial):
                    return trial
        return None

    def _draw_value(self, name: str, point: Point, style: str, rng: Random) -> Scalar:
        if name not in self.domain.array_sizes:
            return draw_scalar(style, rng, name in self.domain.integers)
        return draw_array(name, *self.compute_shape(name, point), style, rng)

    def compute_shape(self, name: str, point: Point) -> tuple[int, int]:
        sizes = (compile_expression(size)(point) for size in self.domain.array_sizes[name])
        rows, columns, *_ = [*(convert_to_integer(size) or 0 for size in sizes), 1]
        return rows, columns

    def _sample_array(self, name: str, point: Point, style: str, rng: Random) -> Point | None:
        point = point | {name: self._draw_value(name, point, style, rng)}
        facts = self.constraints_by_symbol[name]
        indexed = [fact for fact in facts if fact.indices]
        if indexed and point[name].columns > 1 and self._has_row_facts(name):
            sampled = sample_rows(point, name, indexed, style, rng)
            return sampled and self._adjust_array(name, sampled, style, rng)
        if indexed:
            sampled = sample_entries(point, name, indexed, style, rng, name in self.domain.integers)
            if sampled is None:
                return None
            point = sampled
        if style not in ("tight", "near") and are_satisfied(facts, point):
            return point
        return self._adjust_array(name, point, style, rng)

    def _has_row_facts(self, name: str) -> bool:
        nodes = find_nodes(Index, *self.domain.facts)
        return any(x.array == Symbol(name) and len(x.subscripts) == 1 for x in nodes)

    def _adjust_array(self, name: str, point: Point, style: str, rng: Random) -> Point | None:
        """Satisfy the facts about a whole array by solving, by its entries, or by scaling it."""
        facts = self.constraints_by_symbol[name]
        unindexed = [fact for fact in facts if not fact.indices]
        equations = [equation for fact in unindexed for equation in fact.equations]
        if not unindexed:
            return point
        for other in reversed(self.order[: self.order.index(name) + 1]) if equations else ():
            if other not in self.domain.sizes and any(other in f.symbols for f in unindexed):
                for solved in solve_system(equations, point, list_coordinates(point, [other])):
                    known = (fact for fact in self.facts if set(fact.symbols) <= set(solved))
                    if all(fact.holds(solved) for fact in known):
                        return solved
        array = point[name]
        if name.startswith("eig(") or rng.random() < 0.3:
            point = sample_entries_independently(point, name, facts, style, rng)
            if are_satisfied(facts, point):
                return point
        scale = sample_parameter(point, name, array.__mul__, facts, style, rng)
        return None if scale is None else point | {name: array * scale}


def _choose_style(sample_index: int, rng: Random) -> str:
    return rng.choice(_MIXED) if STYLES[sample_index] == "mixed" else STYLES[sample_index]


@lru_cache(maxsize=512)
def get_sampler(domain: Domain) -> Sampler:
    return Sampler(domain)
