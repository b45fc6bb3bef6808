"""Select and format the variant of an exercise: its per-student parameters."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from course_lib.language import _

type Varying[T] = T | Callable[[Given], T]
"""A value, or a function from the variant to the value."""

GREEK_LETTERS = "alpha|beta|gamma|delta|eta|theta|kappa|lambda|mu|rho|sigma|tau|omega"
LATEX_ALIASES = {"eps": r"\varepsilon", "epsilon": r"\varepsilon", "lam": r"\lambda"}


class Given:
    """The parameters of one variant, as attributes; `vars(given)` lists them."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.__dict__.update(parameters)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"the variant has no parameter {name!r}; it has: {', '.join(vars(self))}"
        )

    def __repr__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in vars(self).items())


def resolve_value[T](value: Varying[T], given: Given) -> T:
    return value(given) if callable(value) else value


def normalize_student_id(student_id: object) -> str:
    """Return `student_id` NFKC-normalised, stripped and case-folded."""
    return unicodedata.normalize("NFKC", str(student_id or "")).strip().casefold()


@lru_cache(maxsize=4096)
def get_variant_index(student_id: str, exercise_id: str, pool_size: int) -> int:
    """Hash the ids to an index, or 0 for an empty id. Saved answers depend on this mapping."""
    normalized_id = normalize_student_id(student_id)
    if not normalized_id:
        return 0
    digest = hashlib.sha256(f"{normalized_id}/{exercise_id}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) % pool_size


def convert_to_numpy(given: Given) -> Given:
    """Convert fractions to floats and sequences to arrays, as NumPy's functions require."""

    def convert_value(value: Any) -> Any:
        if isinstance(value, Fraction):
            return float(value)
        if not isinstance(value, tuple | list):
            return value
        items = [convert_value(item) for item in value]
        is_rectangular = len({np.shape(item) for item in items if not isinstance(item, list)}) == 1
        return np.array(items) if is_rectangular else items

    return Given({name: convert_value(value) for name, value in vars(given).items()})


def format_parameters(given: Given) -> str:
    """Return the parameters as Markdown. A string value is translated and shown unlabelled."""
    return _(", ").join(
        _(value) if isinstance(value, str) else f"${_format_symbol(name)} = {format_latex(value)}$"
        for name, value in vars(given).items()
    )


def format_latex(value: Any) -> str:
    """Return a number, vector or matrix as LaTeX."""
    if isinstance(value, tuple | list | np.ndarray):
        rows = [row for row in value if isinstance(row, tuple | list | np.ndarray)]
        if rows and len(rows) == len(value) and len({len(row) for row in rows}) == 1:
            body = r" \\ ".join(" & ".join(map(format_latex, row)) for row in rows)
            return rf"\begin{{pmatrix}} {body} \end{{pmatrix}}"
        return "(" + r",\ ".join(map(format_latex, value)) + ")"
    if isinstance(value, str):
        return value
    if isinstance(value, Fraction) and value.denominator > 1:
        return f"{value.numerator}/{value.denominator}"
    digits, _e, exponent = str(value).removesuffix(".0").partition("e")
    if not exponent:
        return digits
    power = f"10^{{{int(exponent)}}}"
    return power if digits == "1" else rf"{digits} \times {power}"


def _format_symbol(name: str) -> str:
    match = re.fullmatch(
        rf"({GREEK_LETTERS}|{'|'.join(LATEX_ALIASES)}|[A-Za-z])(?:_([A-Za-z0-9]+)|(\d+))?", name
    )
    if not match:
        return r"\text{" + name.replace("_", " ") + "}"
    letter, subscript = match[1], match[2] or match[3]
    base = LATEX_ALIASES.get(letter) or (letter if len(letter) == 1 else f"\\{letter}")
    if subscript == "star":
        return base + "^*"
    return f"{base}_{{{subscript}}}" if subscript else base
