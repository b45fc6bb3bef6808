"""The built-in functions, on every kind of value."""

from collections.abc import Callable
from typing import Any

from flint import arb, fmpq

from descent_grader.formulas.errors import DomainError, IndeterminateValueError, ShapeError
from descent_grader.formulas.numeric import matrices, scalars
from descent_grader.formulas.numeric.dual_number import Dual, split_dual
from descent_grader.formulas.numeric.matrices import (
    Array,
    Identity,
    Value,
    get_entries,
    require_scalar,
)
from descent_grader.formulas.numeric.rational_function import (
    NotRationalError,
    PiecewiseRationalFunction,
)
from descent_grader.formulas.numeric.scalars import (
    HALF,
    ONE,
    ZERO,
    Scalar,
    compare_scalars,
    convert_to_integer,
    divide,
)
from descent_grader.formulas.numeric.spectral import compute_eigenvalues

Function = Callable[..., Value]


def _extend_function(function: Function, derivative: Function) -> Function:
    """Extend a scalar `function` to duals by its `derivative`, and to arrays entry by entry."""

    def extended(x: Value) -> Value:
        kind = type(x)
        if kind is fmpq or kind is arb:
            return function(x)
        if kind is Array:
            return x.with_entries([extended(entry) for entry in x.entries])
        if kind is Dual:
            return Dual(extended(x.value), derivative(x.value) * x.derivative, x.level)
        if kind is PiecewiseRationalFunction and function is abs:
            return PiecewiseRationalFunction.from_branches([x, -x])
        raise (
            NotRationalError
            if kind is PiecewiseRationalFunction
            else ShapeError(matrices.get_shape(x), ())
        )

    return extended


exp: Function = _extend_function(scalars.exp, lambda x: exp(x))
log: Function = _extend_function(scalars.log, lambda x: divide(ONE, x))
sin: Function = _extend_function(scalars.sin, lambda x: cos(x))
cos: Function = _extend_function(scalars.cos, lambda x: -sin(x))
floor: Function = _extend_function(scalars.floor, lambda x: ZERO)
sign: Function = _extend_function(lambda x: fmpq(compare_scalars(x)), lambda x: ZERO)
compute_absolute: Function = _extend_function(abs, lambda x: divide(x, compute_absolute(x)))


def divide_values(a: Value, b: Value) -> Value:
    if type(b) is Array and b.is_vector:
        return matrices.combine_entrywise(lambda y, x: divide(x, y), b, a)
    return divide(a, require_scalar(b))


def power(x: Value, y: Value) -> Value:
    kind = type(x)
    if type(y) is not fmpq and type(y) is not arb:
        if type(y) is Array and y.is_vector:
            return y.with_entries([power(require_scalar(x), entry) for entry in y.entries])
        return exp(require_scalar(y) * log(require_scalar(x)))
    if kind is fmpq or kind is arb:
        return scalars.power(x, y)
    if kind is Dual:
        derivative = y * power(x.value, y - 1) * x.derivative if compare_scalars(y) else ZERO
        return Dual(power(x.value, y), derivative, x.level)
    if kind is Identity:
        return Identity(power(x.scale, y))
    if kind is Array and x.is_vector:
        return x.with_entries([power(entry, y) for entry in x.entries])
    n = convert_to_integer(y)
    if kind is PiecewiseRationalFunction:
        if n is None:
            raise NotRationalError
        return x**n
    if n is None or abs(n) > 64:
        raise IndeterminateValueError
    base, result = (
        matrices.require_square(x) if n >= 0 else matrices.invert_matrix(x),
        Identity(ONE).to_array(x.rows),
    )
    for bit in bin(abs(n))[2:]:
        result = result * result * base if bit == "1" else result * result
    return result


def compute_squared_norm(x: Value) -> Scalar:
    return matrices.compute_inner_product(get_entries(x), get_entries(x))


def compute_norm(x: Value, kind: Value = None) -> Scalar:
    if type(x) is not Array:
        return compute_absolute(x)
    if not x.is_vector:
        raise IndeterminateValueError  # spectral or Frobenius
    if kind is None or kind == 2:
        return power(compute_squared_norm(x), HALF)
    if kind == 1:
        return compute_total(compute_absolute(x))
    raise IndeterminateValueError


def compute_maximum(*values: Value) -> Scalar:
    entries = get_entries(values[0]) if len(values) == 1 else list(map(require_scalar, values))
    if any(type(x) is PiecewiseRationalFunction for x in entries):
        return PiecewiseRationalFunction.from_branches(entries)
    best = entries[0]
    for x in entries[1:]:
        if compare_scalars(get_primal(x), get_primal(best)) > 0:
            best = x
    return best


def get_primal(x: Scalar) -> Scalar:
    while type(x) is Dual:
        x = x.value
    if type(x) is PiecewiseRationalFunction:
        raise NotRationalError
    return x


def compute_total(x: Value) -> Scalar:
    return sum(get_entries(x), ZERO)


def compute_mean(*values: Value) -> Scalar:
    entries = get_entries(values[0]) if len(values) == 1 else list(map(require_scalar, values))
    return sum(entries, ZERO) / len(entries)


def compute_variance(x: Value) -> Scalar:
    return compute_squared_norm(x - compute_mean(x)) / len(get_entries(x))


def transpose(x: Value) -> Value:
    return x.transpose() if type(x) is Array else x


def _make_diagonal(*values: Value) -> Array:
    first = values[0]
    if len(values) == 1 and type(first) is Array and not first.is_vector:
        return matrices.make_column(matrices.require_square(first).entries[:: first.rows + 1])
    return matrices.make_diagonal(
        get_entries(first) if len(values) == 1 else list(map(require_scalar, values))
    )


def _make_identity(size: Value) -> Array:
    n = convert_to_integer(require_scalar(size))
    if n is None or not 0 < n <= 20:
        raise DomainError
    return Identity(ONE).to_array(n)


def _make_symmetric(eigenvalues: Array, normal: Array) -> Value:
    """Return Q diag(eigenvalues) Q, where Q is the Householder reflection along `normal`."""
    length = compute_squared_norm(normal)
    if type(length) is fmpq and length == 0:
        return _make_diagonal(eigenvalues)
    reflection = normal * normal.transpose() * (-2 / length) + Identity(ONE)
    return reflection * _make_diagonal(eigenvalues) * reflection


def _reject_derivative(x: Scalar) -> Scalar:
    raise DomainError


def get_derivative(value: Value, level: int) -> Value:
    if type(value) is Array:
        return value.with_entries([split_dual(x, level)[1] for x in value.entries])
    return split_dual(require_scalar(value), level)[1]


def compute_sigmoid(x: Value) -> Value:
    return divide_values(ONE, exp(-x) + ONE)


def compute_positive_part(x: Value) -> Value:
    if type(x) is Array:
        return x.with_entries(list(map(compute_positive_part, x.entries)))
    return compute_maximum(x, ZERO)


def compute_spectral_norm(x: Value) -> Scalar:
    if type(x) is Array and x.is_vector:
        return compute_norm(x)
    return power(compute_maximum(*compute_eigenvalues(transpose(x) * x)), HALF)


def _list_eigenvalues(matrix: Value) -> Array:
    eigenvalues = compute_eigenvalues(matrices.require_square(matrix))
    return matrices.make_column(sorted(eigenvalues, key=scalars.get_midpoint), is_unoriented=True)


def _normalize_weights(weights: Array) -> Value:
    """Map any `weights` to positive probabilities."""
    masses = weights.with_entries([x * x + 1 for x in weights.entries])
    return masses / compute_total(masses)


_VARIADIC = range(1, 100)
BUILTIN_FUNCTIONS: dict[str, tuple[Function, Any]] = {
    "sqrt": (lambda x: power(x, HALF), (1,)),
    "cbrt": (
        lambda x: matrices.multiply_star(sign(x), power(compute_absolute(x), fmpq(1, 3))),
        (1,),
    ),
    "exp": (exp, (1,)),
    "expm1": (lambda x: exp(x) - ONE, (1,)),
    "log": (
        lambda x, base=None: log(x) if base is None else divide_values(log(x), log(base)),
        (1, 2),
    ),
    "log2": (lambda x: log(x) / log(fmpq(2)), (1,)),
    "log10": (lambda x: log(x) / log(fmpq(10)), (1,)),
    "log1p": (lambda x: log(x + ONE), (1,)),
    "sin": (sin, (1,)),
    "cos": (cos, (1,)),
    "tan": (lambda x: divide_values(sin(x), cos(x)), (1,)),
    "cot": (lambda x: divide_values(cos(x), sin(x)), (1,)),
    "sec": (lambda x: divide_values(ONE, cos(x)), (1,)),
    "csc": (lambda x: divide_values(ONE, sin(x)), (1,)),
    "sinh": (lambda x: (exp(x) - exp(-x)) * HALF, (1,)),
    "cosh": (lambda x: (exp(x) + exp(-x)) * HALF, (1,)),
    "tanh": (lambda x: divide_values(exp(x) - exp(-x), exp(x) + exp(-x)), (1,)),
    "atan": (_extend_function(scalars.atan, lambda x: 1 / (1 + x * x)), (1,)),
    "factorial": (_extend_function(scalars.factorial, _reject_derivative), (1,)),
    "abs": (compute_absolute, (1,)),
    "sign": (sign, (1,)),
    "floor": (floor, (1,)),
    "int": (lambda x: matrices.multiply_star(sign(x), floor(compute_absolute(x))), (1,)),
    "round": (lambda x: floor(x + HALF), (1,)),
    "ceil": (lambda x: -floor(-x), (1,)),
    "max": (compute_maximum, _VARIADIC),
    "min": (lambda *values: -compute_maximum(*(-x for x in values)), _VARIADIC),
    "norm": (compute_norm, (1, 2)),
    "squared_norm": (compute_squared_norm, (1,)),
    "frobenius": (lambda x: power(compute_squared_norm(x), HALF), (1,)),
    "total": (compute_total, (1,)),
    "mean": (compute_mean, _VARIADIC),
    "var": (compute_variance, (1,)),
    "std": (lambda x: power(compute_variance(x), HALF), (1,)),
    "len": (lambda x: fmpq((*matrices.get_shape(x), 1)[0]), (1,)),
    "dot": (matrices.multiply_numpy, (2,)),
    "outer": (
        lambda a, b: (
            matrices.make_column(get_entries(a)) * transpose(matrices.make_column(get_entries(b)))
        ),
        (2,),
    ),
    "inv": (matrices.invert_matrix, (1,)),
    "solve": (lambda a, b: matrices.invert_matrix(a) * b, (2,)),
    "det": (
        lambda a: matrices.eliminate_rows(matrices.require_square(a).list_rows(), a.rows)[1],
        (1,),
    ),
    "trace": (lambda a: compute_total(_make_diagonal(matrices.require_square(a))), (1,)),
    "diag": (_make_diagonal, _VARIADIC),
    "sigmoid": (compute_sigmoid, (1,)),
    "sigmoid_derivative": (
        lambda x: matrices.multiply_star(compute_sigmoid(x), compute_sigmoid(-x)),
        (1,),
    ),
    "softplus": (lambda x: log(exp(x) + ONE), (1,)),
    "relu": (compute_positive_part, (1,)),
    "eigenvalues": (_list_eigenvalues, (1,)),
    "lambda_max": (lambda x: compute_maximum(*compute_eigenvalues(x)), (1,)),
    "lambda_min": (lambda x: -compute_maximum(*compute_eigenvalues(-x)), (1,)),
    "sigma_max": (compute_spectral_norm, (1,)),
    "probabilities": (_normalize_weights, (1,)),
    "eye": (_make_identity, (1,)),
    "with_eigenvalues": (_make_symmetric, (2,)),
}
"""Each function, with its valid argument counts."""
