"""Atoms: the values that are not rational functions, each replaced by a new real variable.

Axioms are true of the replaced values at every point. So whatever Z3 derives from them is true,
but a model of them need not be a real counterexample.
"""

from collections.abc import Hashable, Iterable
from itertools import combinations, permutations

from descent_grader.formulas.proving.logic import (
    TRUE,
    Formula,
    compare_with_zero,
    conjoin,
    disjoin,
    equate,
    imply,
    is_finite,
)
from descent_grader.formulas.proving.rational import ONE, ZERO, Rational, list_factors

MAX_EXPONENTIALS = 10


class AtomTable:
    def __init__(self) -> None:
        self.indices: dict[Hashable, int] = {}
        self.axioms: list[Formula] = []
        self.integer_variables: set[int] = set()
        self._dependencies: list[frozenset[int]] = []
        self._exponentials: dict[tuple[Rational, Rational], Formula] = {(ZERO, ONE): TRUE}
        """For each (t, v), the condition under which v = e^t."""
        self._powers: dict[tuple[Rational, Rational], Rational] = {}

    def get_atom(self, key: Hashable, dependencies: Iterable[int] = ()) -> Rational:
        if key not in self.indices:
            Rational.from_variable(index := len(self.indices))  # enforces the limit
            self.indices[key] = index
            self._dependencies.append(frozenset((index, *dependencies)))
        return Rational.from_variable(self.indices[key])

    def apply_function(self, name: Hashable, *arguments: Rational) -> Rational:
        return self.get_atom((name, *arguments), self.find_dependencies(*arguments))

    def find_dependencies(self, *values: Rational) -> frozenset[int]:
        """Return the variables of `values`, and those on which their atoms depend."""
        variables = (index for value in values for index in value.variables)
        return frozenset().union(*(self._dependencies[index] for index in variables))

    def find_dependents(self, variable: int) -> frozenset[int]:
        return frozenset(i for i, each in enumerate(self._dependencies) if variable in each)

    def add_axiom(self, premises: Iterable[Formula], *conclusions: Formula) -> None:
        self.axioms.append(imply(conjoin(premises), conjoin(conclusions)))

    def is_integer(self, value: Rational) -> bool:
        """Return True if the form of `value` shows it to be an integer."""
        return (
            value.denominator.is_one()
            and value.variables <= self.integer_variables
            and all(coefficient.q == 1 for coefficient in value.numerator.coeffs())
        )

    def compute_maximum(self, a: Rational, b: Rational) -> Rational:
        if (difference := (a - b).constant) is not None:
            return a if difference >= 0 else b
        atom = self.get_atom(("max", frozenset((a, b))), self.find_dependencies(a, b))
        self.add_axiom(
            [is_finite(a, b)],
            *(compare_with_zero(atom - each, ">=") for each in (a, b)),
            disjoin(compare_with_zero(atom - each, "=") for each in (a, b)),
        )
        return atom

    def compute_root(self, x: Rational, degree: int = 2) -> Rational:
        atom = self.apply_function(("root", degree), x)
        self.add_axiom(
            [is_finite(x), compare_with_zero(x, ">=")],
            compare_with_zero(atom, ">="),
            compare_with_zero(atom**degree - x, "="),
        )
        return atom

    def compute_floor(self, x: Rational) -> Rational:
        if self.is_integer(x):
            return x
        atom = self.apply_function("floor", x)
        self.integer_variables |= atom.variables
        fraction = x - atom
        self.add_axiom(
            [is_finite(x)],
            compare_with_zero(fraction, ">="),
            compare_with_zero(fraction - ONE, "<"),
        )
        return atom

    def compute_exp(self, x: Rational) -> Rational:
        atom = self.apply_function("exp", x)
        self._exponentials[x, atom] = is_finite(x)
        return atom

    def compute_log(self, x: Rational) -> Rational:
        """Return ln |x| as a sum over the factors of `x`, so that ln(1/x) = -ln x by arithmetic."""
        constant, factors = list_factors(x)
        for integer, sign in (abs(constant.p), 1), (constant.q, -1):
            primes = integer.factor() if 0 < integer < 10**12 else [(integer, 1)]
            factors += tuple((Rational.from_constant(p), sign * power) for p, power in primes)
        total = ZERO
        for factor, power in factors:
            logarithm = self.apply_function("log", factor)
            total += Rational.from_constant(power) * logarithm
            for signed in [factor, -factor] if constant < 0 or power % 2 == 0 else [factor]:
                self._exponentials[logarithm, signed] = compare_with_zero(signed, ">")
        is_positive = conjoin([is_finite(x), compare_with_zero(x, ">")])
        self._exponentials[total, x] = is_positive
        return total

    def compute_power(self, base: Rational, exponent: Rational) -> Rational:
        atom = self._powers[base, exponent] = self.apply_function("power", base, exponent)
        is_positive = conjoin([is_finite(base, exponent), compare_with_zero(base, ">")])
        self._exponentials[exponent * self.compute_log(base), atom] = is_positive
        return atom

    def list_power_lemmas(self) -> Iterable[Formula]:
        """Yield the laws that relate the exponentials, logarithms and powers seen so far."""
        for ((base, low), a), ((other, high), b) in permutations(self._powers.items(), 2):
            if base == other and (step := (high - low).integer) and step > 0:
                is_defined = conjoin([is_finite(base), self.is_power_defined(base, low)])
                yield imply(is_defined, compare_with_zero(b - a * base**step, "="))
        pairs = list(self._exponentials.items())[:MAX_EXPONENTIALS]
        for (t, v), condition in pairs[1:]:
            bounds = compare_with_zero(v, ">"), compare_with_zero(v - ONE - t, ">=")
            yield imply(condition, conjoin(bounds))
        for ((s, u), first), ((t, v), second) in combinations(pairs, 2):
            laws = [
                equate(compare_with_zero(s - t, sign), compare_with_zero(u - v, sign))
                for sign in "<>"
            ]
            for (r, w), third in pairs:
                if r == s + t:
                    laws.append(imply(third, compare_with_zero(w - u * v, "=")))
            yield imply(conjoin([first, second]), conjoin(laws))

    def is_power_defined(self, base: Rational, exponent: Rational) -> Formula:
        is_zero = compare_with_zero(base, "=")
        return disjoin(
            [
                compare_with_zero(base, ">"),
                conjoin([is_zero, compare_with_zero(exponent, ">=")]),
                conjoin([compare_with_zero(base, "<"), self.test_integer(exponent)]),
            ]
        )

    def test_integer(self, value: Rational) -> Formula:
        if self.is_integer(value):
            return TRUE
        return compare_with_zero(value - self.compute_floor(value), "=")
