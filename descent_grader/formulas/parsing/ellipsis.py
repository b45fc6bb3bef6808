"""Convert a sum written with dots, such as G_0 + ... + G_(N-1), to a `BigOperator`."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import batched, count

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError, UnsupportedNotationError
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import Syntax, join_items, strip_groups
from descent_grader.formulas.tree import find_nodes

ELLIPSIS = ast.Name("…")

type LinearForm = dict[str, int]
"""The coefficient of each name. The constant term has the key ""."""


def has_ellipsis(node: ast.Add) -> bool:
    return ELLIPSIS in node.terms or ast.Negate(ELLIPSIS) in node.terms


def expand_ellipses(node: Syntax) -> Syntax:
    if isinstance(node, ast.Add) and has_ellipsis(node):
        with suppress(ParseError):  # the binder reports it
            before, total, after = expand_ellipsis(node)
            node = ast.Add((*before, total, *after))
    return node.map_children(expand_ellipses)


def expand_ellipsis(node: ast.Add) -> tuple[list[Syntax], ast.BigOperator, list[Syntax]]:
    """Return the terms before the first run with dots, its sum, and the terms after it."""
    terms = list(node.terms)
    position = next(n for n, x in enumerate(terms) if x in (ELLIPSIS, ast.Negate(ELLIPSIS)))
    before, after = terms[:position], terms[position + 1 :]
    used = {name.name for name in find_nodes(ast.Name, node)}
    index = next((letter for letter in "kjilntsr" if letter not in used), "")
    with suppress(UnsupportedNotationError):
        return _expand_run(before, after, index)
    # The pattern may have two terms, as in J_0 - J_1 + ... + J_(N-1) - J_N.
    if len(after) < 2 or not find_nodes(ast.Subscript, *after[:2]):
        raise make_ellipsis_error()
    pairs_before = [join_items(ast.Add, x[::-1]) for x in batched(before[::-1], 2, strict=False)]
    pairs_after = [join_items(ast.Add, x) for x in batched(after, 2, strict=False)]
    return _expand_run(pairs_before[::-1], pairs_after, index)


def _expand_run(
    before: list[Syntax], after: list[Syntax], index: str
) -> tuple[list[Syntax], ast.BigOperator, list[Syntax]]:
    is_infinite = not after
    if not index or len(before) < 1 + is_infinite:
        raise make_ellipsis_error()
    first, last = before[-2:] if is_infinite else (before[-1], after[0])
    differences: list[tuple[LinearForm, LinearForm]] = []

    def record_difference(a: LinearForm, b: LinearForm) -> Syntax:
        differences.append((a, b))
        return ast.ZERO

    _match_terms(first, last, record_difference)
    if not differences:
        raise make_ellipsis_error()
    spans = [_add_forms(b, a, -1) for a, b in differences]
    span = spans[0] if _is_positive(spans[0]) else _add_forms({}, spans[0], -1)
    if any(x not in (span, _add_forms({}, span, -1)) for x in spans):
        raise make_ellipsis_error()
    if is_infinite and span != {"": 1}:
        raise make_ellipsis_error()
    start = differences[0][0] if spans[0] == span else {}

    def build_term(offset: LinearForm) -> Syntax:
        def shift(a: LinearForm, b: LinearForm) -> Syntax:
            return _build_syntax(_add_forms(a, offset, 1 if _add_forms(b, a, -1) == span else -1))

        return _match_terms(first, last, shift)

    def count_run(neighbors: list[Syntax], origin: LinearForm, step: int) -> int:
        """Count the leading `neighbors` that continue the pattern."""
        for length, term in enumerate(neighbors):
            expected = build_term(_add_forms(origin, {"": step * (length + 1)}))
            if _count_differences(term, expected) == 0:
                continue
            # Next to the dots, a like term that breaks the pattern means another step or sign.
            unsigned = (x.operand if isinstance(x, ast.Negate) else x for x in (term, expected))
            if length == 0 and _count_differences(*unsigned) is not None and _is_like(term, first):
                raise make_ellipsis_error()
            return length
        return len(neighbors)

    leading, trailing = before[: -1 - is_infinite], after[1:]
    lead_count, trail_count = count_run(leading[::-1], {}, -1), count_run(trailing, span, 1)
    lower = _build_syntax(_add_forms(start, {"": -lead_count}))
    upper = _build_syntax(_add_forms(_add_forms(start, span), {"": trail_count}))
    total = ast.BigOperator(
        "sum",
        build_term(_add_forms({index: 1}, start, -1)),
        ast.Chain((ast.Name(index), lower), ("=",)),
        ast.Name("∞") if is_infinite else upper,
    )
    return leading[: len(leading) - lead_count], total, trailing[trail_count:]


def make_ellipsis_error() -> ParseError:
    return UnsupportedNotationError(N_("In place of dots, write a `sum` or an inequality."))


def _match_terms(
    a: Syntax, b: Syntax, combine: Callable[[LinearForm, LinearForm], Syntax]
) -> Syntax:
    """Return `a` with `combine(x, y)` in place of each integer x at which `b` has y instead."""
    if a == b:
        return a
    if isinstance(a, ast.Group) and strip_groups(a) is not a:
        return ast.Group(_match_terms(strip_groups(a), b, combine), "()")
    a, b = _align_power(a, strip_groups(b)), _align_power(strip_groups(b), a)
    x, y = _parse_linear_form(a), _parse_linear_form(b)
    if (
        x is not None
        and y is not None
        and (not x.keys() - {""} or not y.keys() - {""} or x.keys() - {""} == y.keys() - {""})
    ):
        return a if x == y else ast.Group(combine(x, y), "()")
    if isinstance(a, ast.Subscript) and isinstance(b, ast.Subscript) and a.base == b.base:
        return ast.Subscript(a.base, strip_groups(_match_terms(a.subscript, b.subscript, combine)))
    if not a.children or a.map_children(lambda _x: ast.ZERO) != b.map_children(lambda _x: ast.ZERO):
        raise make_ellipsis_error()
    others = iter(b.children)
    return a.map_children(lambda child: _match_terms(child, next(others), combine))


def _align_power(node: Syntax, other: Syntax) -> Syntax:
    """Write q as q^1 and 1 as q^0 if `other` is a power of q."""
    if isinstance(other, ast.Power) and node in (other.base, ast.ONE):
        return ast.Power(other.base, ast.ONE if node == other.base else ast.ZERO)
    return node


def _count_differences(a: Syntax, b: Syntax) -> int | None:
    """Return None if `a` and `b` differ in more than their integers."""
    counter = count()
    try:
        _match_terms(a, b, lambda _x, _y: ast.Number(str(next(counter))))
    except UnsupportedNotationError:
        return None
    return next(counter)


def _is_like(term: Syntax, other: Syntax) -> bool:
    return bool(find_nodes(ast.Name, term)) == bool(find_nodes(ast.Name, other))


def _parse_linear_form(node: Syntax) -> LinearForm | None:
    match strip_groups(node):
        case ast.Number(text) if text.isdigit() and len(text) < 10:
            return _add_forms({}, {"": int(text)})
        case ast.Name(name):
            return {name: 1}
        case ast.Negate(operand) if (form := _parse_linear_form(operand)) is not None:
            return _add_forms({}, form, -1)
        case ast.Add(terms) if None not in (forms := list(map(_parse_linear_form, terms))):
            return reduce(_add_forms, filter(None, forms), dict[str, int]())
    return None


def _add_forms(a: LinearForm, b: LinearForm, sign: int = 1) -> LinearForm:
    return {name: x for name in a | b if (x := a.get(name, 0) + sign * b.get(name, 0))}


def _is_positive(form: LinearForm) -> bool:
    return bool(form) and form[max(form)] > 0


def _build_syntax(form: LinearForm) -> Syntax:
    terms: list[Syntax] = []
    for name, coefficient in sorted(form.items(), reverse=True):
        term: Syntax = ast.Number(str(abs(coefficient)))
        if name:
            term = ast.Name(name) if term == ast.ONE else ast.Multiply((term, ast.Name(name)))
        terms.append(term if coefficient > 0 else ast.Negate(term))
    return join_items(ast.Add, terms) if terms else ast.ZERO
