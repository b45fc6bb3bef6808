"""Arithmetic and built-in functions on symbolic values, with the conditions for their values."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce

from descent_grader.formulas.numeric.scalars import ORDERS
from descent_grader.formulas.proving import logic
from descent_grader.formulas.proving.arrays import (
    IDENTITY,
    ArrayAlgebra,
    NamedArray,
    SymbolicArray,
    Value,
)
from descent_grader.formulas.proving.atoms import AtomTable
from descent_grader.formulas.proving.logic import Formula, compare_with_zero
from descent_grader.formulas.proving.rational import (
    ONE,
    ZERO,
    Rational,
    UnsupportedError,
    list_factors,
)
from descent_grader.formulas.proving.sums import SumTable

_TOTAL_FUNCTIONS = ("sin", "cos", "atan", "tanh", "sinh", "cosh", "sign")


class ValueOperations:
    def __init__(self, is_sum_of_sizes: Callable[[Rational], bool]) -> None:
        self.atoms = AtomTable()
        self.sums = SumTable(self.atoms, is_sum_of_sizes)
        self.arrays = ArrayAlgebra(self.atoms, self.sums)
        self.conditions: list[Formula] = []
        """What must hold for the computed expressions to have a value."""

    @contextmanager
    def collect_conditions(self) -> Iterator[list[Formula]]:
        outer, self.conditions = self.conditions, []
        try:
            yield self.conditions
        finally:
            self.conditions = outer

    def compare_values(self, a: Value, sign: str, b: Value) -> Formula:
        difference = self.subtract(a, b)
        if isinstance(difference, Rational) and sign in ORDERS:
            return compare_with_zero(difference, sign)
        if isinstance(difference, Rational) or sign not in ("=", "!="):
            raise UnsupportedError
        square = self.arrays.compute_squared_norm(difference) if difference.terms else ZERO
        return compare_with_zero(square, sign)

    def subtract(self, a: Value, b: Value) -> Value:
        return self.add(a, self.arrays.multiply(-ONE, b))

    def add(self, a: Value, b: Value) -> Value:
        if isinstance(a, Rational) and isinstance(b, Rational):
            return a + b
        if isinstance(a, SymbolicArray) and isinstance(b, SymbolicArray):
            return a + b
        if ZERO in (a, b):
            return b if a == ZERO else a
        raise UnsupportedError

    def _require(self, value: Rational, sign: str) -> None:
        self._add_condition(compare_with_zero(value, sign), value)

    def _add_condition(self, condition: Formula, *values: Rational) -> None:
        # A condition on every term of a sum would need a quantifier.
        if condition != logic.TRUE and self.sums.find_enclosing(
            self.atoms.find_dependencies(*values)
        ):
            raise UnsupportedError
        self.conditions.append(condition)

    def _multiply(self, a: Value, operator: str, b: Value) -> Value:
        are_arrays = isinstance(a, SymbolicArray) and isinstance(b, SymbolicArray)
        if are_arrays and operator in ("·", "@") and a.kind == b.kind == "column":  # type: ignore[union-attr]
            return self.arrays.multiply(a.transpose(), b)  # type: ignore[union-attr]
        return self.arrays.multiply(a, b)

    def _invert(self, value: Rational) -> Rational:
        # By factor, so that the two sides of an identity have the same conditions.
        for factor, _ in list_factors(Rational(value.numerator))[1]:
            self._require(factor, "!=")
        return ONE / value

    def _raise_to_power(self, base: Value, exponent: Rational) -> Value:
        constant, integer = exponent.constant, exponent.integer
        if isinstance(base, SymbolicArray):
            if base.kind != "matrix" or integer is None or not 0 <= integer <= 6:
                raise UnsupportedError
            factors: list[Value] = [IDENTITY, *[base] * integer]
            return reduce(self.arrays.multiply, factors)
        if constant is None or constant.q > 4:
            self._add_condition(self.atoms.is_power_defined(base, exponent), base, exponent)
            return self.atoms.compute_power(base, exponent)
        if constant < 0:
            base = self._invert(base)
        if constant.q > 1:
            self._require(base, ">=")
            base = self.atoms.compute_root(base, int(constant.q))
        return base ** abs(int(constant.p))

    def _call_builtin(self, name: str, arguments: list[Value]) -> Value:
        atoms = self.atoms
        match name, arguments:
            case "squared_norm", [SymbolicArray() as vector]:
                return self.arrays.compute_squared_norm(vector)
            case "norm", [SymbolicArray() as vector]:
                return atoms.compute_root(self.arrays.compute_squared_norm(vector))
            case "dot", [a, b]:
                return self._multiply(a, "@", b)
            case "total" | "mean", [SymbolicArray() as vector]:
                length = self.arrays.get_length(vector)
                span = self.sums.get_range((ONE, length), self.arrays.find_dependencies(vector))
                total = self.sums.compute_sum(self.arrays.get_entry(vector, (span.index,)), span)
                return total * self._invert(length) if name == "mean" else total
            case "with_eigenvalues", [SymbolicArray() as values, SymbolicArray()]:
                dependencies = frozenset().union(*map(self.arrays.find_dependencies, arguments))
                key = f"#matrix{min(atoms.get_atom((name, *arguments)).variables)}"
                shape = (self.arrays.get_length(values),) * 2
                return SymbolicArray.from_named(NamedArray(key, shape, dependencies, True))
        return self._call_scalar_builtin(name, list(map(require_scalar, arguments)))

    def _call_scalar_builtin(self, name: str, arguments: list[Rational]) -> Value:
        atoms = self.atoms
        match name, arguments:
            case "max", _:
                return reduce(atoms.compute_maximum, arguments)
            case "min", _:
                return -reduce(atoms.compute_maximum, (-x for x in arguments))
            case "abs" | "norm", [x]:
                return atoms.compute_maximum(x, -x)
            case "relu", [x]:
                return atoms.compute_maximum(x, ZERO)
            case "squared_norm", [x]:
                return x * x
            case "sqrt", [x]:
                self._require(x, ">=")
                return atoms.compute_root(x)
            case "exp", [x]:
                return atoms.compute_exp(x)
            case "sigmoid", [x]:
                return ONE / (ONE + atoms.compute_exp(-x))
            case "log", [x]:
                self._require(x, ">")
                return atoms.compute_log(x)
            case "floor", [x]:
                return atoms.compute_floor(x)
            case "ceil", [x]:
                return -atoms.compute_floor(-x)
            case _, [x] if name in _TOTAL_FUNCTIONS:
                return atoms.apply_function(name, x)
        raise UnsupportedError

    def _get_size(self, array: Value, axis: int) -> Rational:
        if isinstance(array, SymbolicArray) and array.kind != "matrix":
            return self.arrays.get_length(array)
        if isinstance(array, SymbolicArray) and len(array.terms) == 1:
            match array.ordered_terms[0][0]:
                case [(named, False)]:
                    return named.shape[axis]
        raise UnsupportedError


def require_scalar(value: Value) -> Rational:
    if not isinstance(value, Rational):
        raise UnsupportedError
    return value
