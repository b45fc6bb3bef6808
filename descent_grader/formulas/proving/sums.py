"""Sums of any length, and expectations, as linear combinations of sums of monomials."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from descent_grader.formulas.proving.atoms import AtomTable
from descent_grader.formulas.proving.logic import (
    TRUE,
    Formula,
    compare_with_zero,
    conjoin,
    imply,
)
from descent_grader.formulas.proving.rational import (
    ONE,
    ZERO,
    Rational,
    UnsupportedError,
    list_terms,
    split_terms,
)


@dataclass
class SumRange:
    """The sums over one range. Its `index` stands for an arbitrary member of the range."""

    index: Rational
    level: int
    """One more than the level of any enclosing index that the terms depend on."""
    total_weight: Rational
    """The sum of 1 over the range."""
    limits: tuple[Rational, Rational] | None
    """The first and last index; None for the outcomes of an expectation."""
    terms: dict[int, Rational] = field(default_factory=dict)
    """By the variable of each sum, its monomial."""

    @property
    def variable(self) -> int:
        return min(self.index.variables)

    @property
    def membership(self) -> Formula:
        if self.limits is None:
            return TRUE
        first, last = self.limits
        return conjoin(compare_with_zero(x, ">=") for x in (self.index - first, last - self.index))


class SumTable:
    def __init__(self, atoms: AtomTable, is_nonnegative: Callable[[Rational], bool]) -> None:
        self.atoms, self._is_nonnegative = atoms, is_nonnegative
        self.ranges: dict[Hashable, SumRange] = {}

    def get_range(
        self,
        limits: tuple[Rational, Rational] | None,
        outer_dependencies: frozenset[int],
        outcome: str = "",
    ) -> SumRange:
        enclosing = self.find_enclosing(outer_dependencies)
        level = 1 + max((each.level for each in enclosing), default=0)
        if (key := ("index", limits, outcome, level)) not in self.ranges:
            weight = ONE
            if limits:
                if not all(map(self.atoms.is_integer, limits)):
                    raise UnsupportedError
                weight = limits[1] - limits[0] + ONE
                if not self._is_nonnegative(weight):
                    weight = self.atoms.compute_maximum(weight, ZERO)
            self.ranges[key] = SumRange(self.atoms.get_atom(key), level, weight, limits)
            self.atoms.integer_variables.add(self.ranges[key].variable)
        return self.ranges[key]

    def find_enclosing(self, dependencies: frozenset[int]) -> list[SumRange]:
        return [each for each in self.ranges.values() if each.variable in dependencies]

    def compute_sum(self, body: Rational, span: SumRange) -> Rational:
        dependents = self.atoms.find_dependents(span.variable)
        denominator = Rational(body.denominator)
        if not dependents.isdisjoint(denominator.variables):
            raise UnsupportedError
        total = ZERO
        for monomial, coefficient in split_terms(body.numerator, dependents).items():
            atom = span.total_weight
            if monomial != ONE:
                dependencies = self.atoms.find_dependencies(monomial, *span.limits or ())
                atom = self.atoms.get_atom((span.index, monomial), dependencies - dependents)
                span.terms[min(atom.variables)] = monomial
                if all(degree % 2 == 0 for _, degree in list_terms(monomial.numerator)[0][0]):
                    self.atoms.add_axiom([], compare_with_zero(atom, ">="))
            total += coefficient * atom
        return total / denominator

    def list_telescoping_lemmas(
        self, evaluate_at: Callable[[Rational, SumRange, Rational], Rational]
    ) -> Iterator[Formula]:
        """Yield sum f(k + 1) - sum f(k) = f(last + 1) - f(first) wherever both sums occur."""
        for span in list(self.ranges.values()):
            if span.limits is None or len(span.terms) < 2:
                continue
            first, last = span.limits
            sums = {term: Rational.from_variable(index) for index, term in span.terms.items()}
            for term, total in sums.items():
                try:
                    if shifted := sums.get(evaluate_at(term, span, span.index + ONE)):
                        ends = evaluate_at(term, span, last + ONE) - evaluate_at(term, span, first)
                        yield imply(
                            compare_with_zero(last + ONE - first, ">="),
                            compare_with_zero(shifted - total - ends, "="),
                        )
                except UnsupportedError:
                    continue

    def list_summands(self, value: Rational) -> Iterator[tuple[SumRange, Rational, Rational]]:
        """Yield (range, summand, sum) for the ways to read `value`, or part of it, as one sum."""
        for span in list(self.ranges.values()):
            summand = total = ZERO
            for index in sorted(value.variables.intersection(span.terms)):
                coefficient = value.differentiate(index)
                summand += coefficient * span.terms[index]
                total += coefficient * Rational.from_variable(index)
            if total != ZERO and span.variable not in self.atoms.find_dependencies(value):
                yield span, summand, total
                if total != value and span.total_weight != ZERO:
                    yield span, summand + (value - total) / span.total_weight, value
