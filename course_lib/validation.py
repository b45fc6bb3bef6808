"""Argument checks for the mathematics. Every error names the invalid argument."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course_lib.language import _

type Array = NDArray[np.float64]
_FLOAT = np.dtype(np.float64)


def to_float_array(name: str, value: ArrayLike) -> Array:
    """Return `value` as a non-empty float64 array, without a copy if it is one already."""
    if type(value) is np.ndarray and value.dtype is _FLOAT and value.size:
        return value
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float64, copy=False)
    except TypeError, ValueError:
        message = _("{name} must hold real numbers, in rows of equal length.")
        raise ValueError(message.format(name=name)) from None
    if not array.size:
        raise ValueError(_("{name} is empty.").format(name=name))
    mask = getattr(value, "mask", None)  # masked entries are missing values
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray) else array


def require_shape(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return `value` with exactly `shape`, so that nothing broadcasts. A scalar matches (1,)."""
    array = to_float_array(name, value)
    if array.shape == shape:
        return array
    if array.ndim == 0 and shape == (1,):
        return array.reshape(1)
    message = _("{name} must have shape {expected}, but has shape {found}.")
    raise ValueError(message.format(name=name, expected=shape, found=array.shape))


def to_vector(name: str, value: ArrayLike) -> Array:
    """Return `value` as a finite vector of any length."""
    array = to_float_array(name, value)
    return require_finite(name, require_shape(name, array, (array.size,)))


def to_matrix(name: str, value: ArrayLike) -> Array:
    array = to_float_array(name, value)
    if array.ndim != 2:
        message = _("{name} must be a matrix, with rows and columns, but has shape {found}.")
        raise ValueError(message.format(name=name, found=array.shape))
    return array


def to_inputs(x: ArrayLike) -> Array:
    """Return `x` as a finite array with one number, or one row, for each data point."""
    array = np.atleast_1d(to_float_array("x", x))
    return require_finite("x", array if array.ndim == 1 else to_matrix("x", array))


def to_weights(m: int, weights: ArrayLike | None) -> Array:
    """Return `m` positive weights; 1/m each if `weights` is None."""
    if weights is None:
        return np.full(m, 1 / m)
    w = require_finite("weights", require_shape("weights", weights, (m,)))
    require_condition(w.min() > 0, "weights > 0", weights=w.min())
    return w


def require_finite(name: str, array: Array) -> Array:
    if not np.isfinite(array).all():
        index = ", ".join(map(str, np.argwhere(~np.isfinite(array))[0]))
        message = _("{name} must be finite, but has NaN or infinity at [{index}].")
        raise ValueError(message.format(name=name, index=index))
    return array


def make_overflow_error(**arrays: Array) -> OverflowError:
    """Return the error for a non-finite result, or raise if one of `arrays` is not finite.

    NaN in the data always reaches the result, so checking only then saves a pass over the data.
    """
    for name, array in arrays.items():
        require_finite(name, array)
    return OverflowError(_("The result is too large for floating point, or is undefined here."))


def require_finite_result(result: Array, **arrays: Array) -> Array:
    """Return `result` if it is finite, or raise `make_overflow_error(**arrays)`."""
    # On a few entries, Python's test takes a fraction of the time of NumPy's.
    is_short = result.ndim == 1 and len(result) < 20
    if not (all(map(math.isfinite, result.tolist())) if is_short else np.isfinite(result).all()):
        raise make_overflow_error(**arrays)
    return result


def require_condition(is_satisfied: Any, condition: str, **values: Any) -> None:
    """Raise a `ValueError` that names `condition` and `values` unless `is_satisfied`."""
    if not is_satisfied:
        raise _make_condition_error(condition, values)


def _make_condition_error(condition: str, values: dict[str, Any]) -> ValueError:
    found = ", ".join(f"{name} = {value}" for name, value in values.items())
    message = _("This needs {condition}, but was given {found}.")
    return ValueError(message.format(condition=condition, found=found))


def require_positive(**values: float) -> None:
    for name, value in values.items():
        is_scalar = getattr(value, "ndim", 0) == 0 and hasattr(value, "__float__")
        if not (is_scalar and 0 < value < math.inf):
            raise _make_condition_error(f"0 < {name} < ∞", {name: value})


def to_integer(name: str, value: float, minimum: int = 0) -> int:
    """Return `value` as an int of at least `minimum`. An integral float such as 1e6 is accepted."""
    is_integer = minimum <= value < math.inf and value == int(value)
    require_condition(is_integer, f"{name} ∈ {{{minimum}, {minimum + 1}, …}}", **{name: value})
    return int(value)


def require_nonnegative(name: str, value: float) -> float:
    if not 0 <= value < math.inf:
        raise _make_condition_error(f"0 ≤ {name} < ∞", {name: value})
    return float(value)


def require_curvature_order(mu: float, L: float) -> None:
    require_positive(L=L)
    require_condition(0 <= mu <= L, "0 ≤ mu ≤ L", mu=mu, L=L)


def require_decay_rate(name: str, value: float) -> float:
    require_condition(0 <= value < 1, f"0 ≤ {name} < 1", **{name: value})
    return float(value)
