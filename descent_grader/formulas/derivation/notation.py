"""Rewrite the notation of a handwritten formula into the formula language."""

import re
from collections.abc import Sequence
from functools import lru_cache

from descent_grader.formulas.parsing.aliases import FUNCTIONS, GREEK, NAMES
from descent_grader.formulas.semantics.context import AssumptionContext

_SUBSCRIPT = r"(?:_\{[^{}]*\}|_\([^()]*\)|_\w(?:[-+]1)?|[₀-₉ₖₙᵢⱼ₊₋]+|[\dkN])"
_SPELLINGS = {
    "||": r"(?:\\left|\\right)?(?:\|\||‖|∥|\\\||\\[lr]?Vert)",
    "∇": r"(?:∇|\\?nabla|grad)",
    "(": r"(?:\\left)?\(",
    ")": r"(?:\\right)?\)",
    "^2": r"(?:\^2|\^\{2\}|²|\*\*2)",
}
_SUM = r"(?:\\?sum|[Σ∑])"
_INDEX = r"(?:[ijkN](?: ?[-+] ?\d)?|\d)"
_TRAILING_LIMITS = re.compile(
    r"\b[Ss]um\(([^,=\n]{1,200}?)(?:,| for) ?([ijk] ?= ?\d) ?(?:\.\.+|to) ?(\w(?: ?- ?1)?)\)"
)
_LISTED_RANGE = re.compile(
    r"(?<![A-Za-z_{^])(?<!_\()([ijk]) ?= ?(\d)(?:[,，] ?\d)*[,，]? ?"
    r"(?:\.\.\.?|[…⋯]+|\\[cl]?dots) ?[,，]? ?([A-Za-z](?: ?[-−+] ?\d)?)(?![A-Za-z])"
)


def select_notation(
    texts: Sequence[str], notation: Sequence[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Return `notation` without the plain names whose first use in `texts` defines them."""

    def is_defined(name: str) -> bool:
        pattern = _compile_notation(name)
        first_use = next(filter(None, map(pattern.search, texts)), None)
        return bool(
            first_use
            and not first_use.start()
            and re.match(r"\s*:?=", first_use.string[first_use.end() :])
        )

    return [pair for pair in notation if not (pair[0].isalpha() and is_defined(pair[0]))]


def rewrite_notation(
    text: str, context: AssumptionContext, start: str, notation: Sequence[tuple[str, str]]
) -> str:
    """Return `text` with the question's `notation` and the usual abbreviations written out."""
    for written, meaning in notation:
        text = _compile_notation(written).sub(
            lambda match, meaning=meaning: f" {meaning.replace('_#', _get_subscript(match))} ",  # type: ignore[misc]
            text,
        )
    text = _divide_differentials(text, start)
    if context.scope.outcomes:
        text = re.sub(r"(?<=\[)([^|\[\]]*)\|(?= ?\w+ ?\])", r"\1 \\mid ", text)  # E[X | Y]
    if context.scope.shapes and not context.scope.outcomes and "E" not in context.scope.names:
        text = re.sub(r"(?:\\mathbb ?\{?E\}?|𝔼|(?<![A-Za-z])E)(?=\[)", " mean", text)
    text = re.sub(r"(<=|>=|[=≤≥]|\\[lg]eq?) ?(?:\.\.\.|[…⋯]|\\[cl]?dots) ?\1", r"\1", text)
    text = re.sub(r"(=[^=]*/[^=]*)= ?-?\d+\.\d{2,}(?:\.\.\.|…)?$", r"\1", text)  # 7/3 = 2.33
    text = re.sub(r"(?:∂|\\partial)_(?:\{(\\?\w+)\}|(\\[a-z]+|\w))", r" ∂/∂\1\2 ", text)
    text = re.sub(r"(?:[Δ∆]|\\?Delta) ?([A-Za-z])(?![A-Za-z_])", r" Delta_\1 ", text)
    text = re.sub(
        r"(?<=[^\W\dRZNₖₙᵢⱼₜ])(?:\^\{\+\}|\^\+(?![\w(])|⁺(?![⁰-⁹¹²³])|₊(?![₀-₉])|_\+|_\{\+\})",
        "_{plus}",
        text,
    )
    text = re.sub(r"(?<=[^\W\d])\^\{?\(?(?:\\\w+\{(new|old)\}|(new|old))\)?\}?", r"_\1\2", text)
    text = re.sub(rf"({_SUM})_?([ijk]=\d)\^(\w(?:-1)?)(?!\w)", r"\1_(\2)^(\3)", text)
    text = re.sub(r"(?<=[a-z])∞", "_∞", text)
    if "range" not in text:
        text = re.sub(r"(?<=[a-z])\[([ij])\]", r"_\1 ", text)
    text = re.sub(r"(?<=[⁰-⁹¹²³ᴺᵐᵖⁿ])(?=[A-Za-z(])", " ", text)
    for name, shape in context.scope.shapes.items():
        if len(name) == 1 and len(shape.sizes) == 1:
            text = re.sub(rf"(?<![\\_]){name}([kN])(?![A-Za-z])", rf" {name}_\1", text)
            if not shape.first_index:
                text = re.sub(rf"{name}[(\[]({_INDEX})[)\]]", rf"{name}_(\1)", text)
    for name, definition in context.scope.definitions.items():
        # After r = A theta - y, r(theta) is r and not a product.
        if len(name) == 1 and definition.free_symbols and name in text:
            symbol = "|".join(map(_spell_name, definition.free_symbols))
            # One argument could also be a factor, except after an array.
            repeat = "*" if context.scope.is_array(definition) else "+"
            arguments = rf"\((?:{symbol})(?:, ?(?:{symbol})){repeat}\)"
            text = re.sub(rf"(?<![A-Za-z])({name}(?:_[ij])?){arguments}", r"\1 ", text)
    limits = re.search(rf"{_SUM}(_[({{]([ijk]) ?=[^)}}]*[)}}]\^(?:[({{][^)}}]*[)}}]|\w))", start)
    if limits and "range" not in text:
        # A sum without limits has those of the question's own sum.
        bare_sum = (
            rf"{_SUM}(?:_{limits[2]}|_\{{{limits[2]}\}}|ₖ(?!₌)|(?![_₀-ₜᵢⱼ]|\\limits| _))(?!\^)"
        )
        text = re.sub(bare_sum, lambda _match: f" sum{limits[1]} ", text)
    return text.strip()


def rewrite_inner_products(text: str, context: AssumptionContext) -> str:
    """Return `text` with `g.g` as `g·g`, where both sides of the period are arrays."""
    scope = context.scope
    names = {*scope.shapes, *(x for x, value in scope.definitions.items() if scope.is_array(value))}
    letters = "".join(sorted(name for name in names if len(name) == 1 and name.isalpha()))
    if not letters or any(not shape.first_index for shape in scope.shapes.values()):
        return text
    abbreviation = r"g[.,] " if {"e", "g"} <= names else "g"
    pattern = (
        rf"(?<![A-Za-z]{{3}})(?<=[{letters})])\.(?=\(|E\[|[{letters}]{{1,2}}(?![A-Za-z]))"
        rf"(?<!e\.(?={abbreviation}))"
    )
    # The answer's own letters too, but not an abbreviation or a transpose.
    own = (
        r"(?<![A-Za-z.][a-z])(?<=[a-z])\.(?=[a-z](?![A-Za-z]|\.[a-z]))"
        r"(?<!e\.(?=g))(?<!i\.(?=e))(?<!s\.(?=t))"
    )
    return re.sub(f"{pattern}|{own}", "·", text)


def rewrite_verbal_arguments(text: str, context: AssumptionContext) -> str:
    """Return `text` with an undefined symbol as the argument of `J(new point)`."""

    def replace_argument(match: re.Match[str]) -> str:
        is_verbal = any(
            word not in (*NAMES, *FUNCTIONS) and not set(word) <= context.scope.names
            for word in match[2].split()
            if not word.isascii() or re.fullmatch("[a-z]{3,}", word)
            if not any(name in word for name in context.scope.names if len(name) > 1)
        )
        return f"{match[1]}(w_{{point}})" if is_verbal else match[0]

    for name in sorted(context.declared_names.functions - {"E"}):
        pattern = rf"(?<![A-Za-z])({re.escape(name)})\(([a-z \u4e00-\u9fff]{{1,30}})\)"
        text = re.sub(pattern, replace_argument, text)
    return text


def rewrite_index_ranges(text: str, context: AssumptionContext) -> str:
    """Return `text` with `j = 0, ..., k-1` as `0 <= j <= k-1`, if the question has arrays."""
    text = _TRAILING_LIMITS.sub(r"Σ_(\2)^(\3) (\1)", text)
    return _LISTED_RANGE.sub(r"\2 <= \1 <= \3", text) if context.scope.shapes else text


def _divide_differentials(text: str, start: str) -> str:
    """Return `dJ = u da` as `dJ/da = u`, if the question's `start` is a derivative by `a`."""
    variable = re.search(r"/[d∂](\w)$", start)
    if not variable or re.search(r"/ ?[d∂]|\\frac", text) or not re.match("d[A-Za-z]", text):
        return text
    return re.sub(
        r"(?<![A-Za-z\\])d([A-Za-z](?:_\w|[ᵢⱼ])?)(?![A-Za-z])", rf" (d\1/d{variable[1]}) ", text
    )


def list_other_readings(text: str) -> list[str]:
    """Return `text` with `J_k+1` as `J_(k+1)`, and with `sum(u_i)^2` as a sum of squares."""
    readings = (
        re.sub(r"\^([A-Za-z]\d)(?!\w)", r"^(\1)", _widen_subscripts(text)),
        re.sub(r"(?<![A-Za-z\\])sum\(", "Σ (", text),
    )
    return [reading for reading in readings if reading != text]


def _widen_subscripts(text: str) -> str:
    return re.sub(r"_([ijkNn][-+]\d)(?![\w./])", r"_(\1)", text)


def _get_subscript(match: re.Match[str]) -> str:
    subscript = match.groupdict().get("subscript") or ""
    if subscript.isalnum() and subscript.isascii():
        return f"_{subscript}"
    return _widen_subscripts(subscript)


def _spell_name(name: str) -> str:
    spellings = [alias for alias, meaning in (GREEK | NAMES).items() if meaning == name]
    return "(?:" + "|".join(r"\\?" + re.escape(each) for each in spellings or [name]) + ")"


@lru_cache(maxsize=256)
def _compile_notation(written: str) -> re.Pattern[str]:
    """Return a pattern for each spelling of `written`, in which `_#` is any subscript."""
    patterns = [
        f"(?P<subscript>{_SUBSCRIPT})"
        if token == "_#"
        else _SPELLINGS.get(token) or _spell_name(token)
        for token in re.findall(r"_#|\|\||\^2|[A-Za-z]+|\S", written)
    ]
    # A word such as "lam" must not match inside a longer one.
    before = r"(?<![A-Za-z])" if re.match("[A-Za-z]{2}", written) else ""
    after = r"(?![A-Za-z])" if re.search("[A-Za-z]{2}$", written) else ""
    return re.compile(before + r"\s*".join(patterns) + after)
