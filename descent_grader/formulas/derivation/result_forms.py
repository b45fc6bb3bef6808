"""Decide whether a formula has the form of a result, whatever its value."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

from course_lib.language import _
from descent_grader.formulas import nodes
from descent_grader.formulas.derivation.specification import DerivationSpec
from descent_grader.formulas.form_constraints import (
    Form,
    find_form_violation,
    get_operations,
    get_variables,
    is_literal,
    isolated,
    parse_symbol_name,
)
from descent_grader.formulas.latex import format_name
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.semantics.predicates import FLIPPED
from descent_grader.formulas.tree import find_nodes, walk_tree


def factored(variable: str) -> Form:
    """Require a product whose sums are linear in `variable` and have no symbol in common."""
    name = parse_symbol_name(variable) or variable

    def find_violation(node: Node) -> str | None:
        for factor in split_factors(node)[0]:
            base = factor.base if isinstance(factor, nodes.Power) else factor
            if isinstance(base, nodes.Add):
                degrees = _compute_degrees(base, name)
                common = set.intersection(*(set(term.free_symbols) for term in base.terms))
                if common or degrees is None or max(degrees) > 1:
                    return _("Factorise it completely.")
        return None

    return find_violation


def expanded(variable: str) -> Form:
    """Require a sum of terms, each of one degree in `variable`."""
    name = parse_symbol_name(variable) or variable

    def is_expanded(node: Node) -> bool:
        operands = [child for child in node.children if name in child.free_symbols]
        is_linear = isinstance(node, nodes.Multiply | nodes.Divide) and len(operands) == 1
        if is_linear or isinstance(node, nodes.Add | nodes.Negate):
            return all(map(is_expanded, operands))
        return len(_compute_degrees(node, name) or ()) == 1

    def find_violation(node: Node) -> str | None:
        message = _("Multiply it out, so that each term has one degree in ${name}$.")
        return None if is_expanded(node) else message.format(name=format_name(name))

    return find_violation


def collected(*names: str) -> Form:
    """Require that only one term of any sum contains one of `names`, such as "g" or "∇J"."""

    def contains_name(node: Node) -> bool:
        parts = walk_tree(node, skip=nodes.UninterpretedCall)
        return any(getattr(part, "name", None) in names for part in parts)

    def find_violation(node: Node) -> str | None:
        sums = find_nodes(nodes.Add, node, skip=(nodes.UninterpretedCall, nodes.Definition))
        if all(sum(map(contains_name, each.terms)) < 2 for each in sums):
            return None
        return _("Collect the terms in ${name}$ into one.").format(name=format_name(names[0]))

    return find_violation


def _compute_degrees(node: Node, name: str) -> set[int] | None:
    """Return the degrees in `name` of the terms of `node`, or None if it is no polynomial."""
    if name not in node.free_symbols:
        return {0}
    parts = [_compute_degrees(child, name) for child in node.children]
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or any(max(part) > 20 for part in known):
        return None
    if isinstance(node, nodes.Symbol):
        return {1}
    if isinstance(node, nodes.Add):
        return set().union(*known)
    if isinstance(node, nodes.Power):
        if not nodes.is_natural_literal(node.exponent) or len(node.exponent.text) > 1:
            return None
        known = known[:1] * int(node.exponent.text)
    elif isinstance(node, nodes.Let) or (isinstance(node, nodes.Divide) and known[1] != {0}):
        return None
    degrees = {0}
    for part in known:
        degrees = {first + second for first in degrees for second in part}
    return degrees


@lru_cache(maxsize=1024)
def find_result_violation(
    node: Node, spec: DerivationSpec, context: AssumptionContext
) -> str | None:
    """Return why `node` is not yet a result of `spec`, or None."""
    bind = context.bind_predicate if spec.is_logical else context.bind
    start, goal = (bind(spec.parse_text(text)) for text in (spec.start, spec.goal))
    node = _inline_own_definitions(node, spec)
    advice = _("Carry on until the last line has the form that the question asks for.")
    if spec.unknown and (violation := isolated(spec.unknown)(node)):
        return violation
    if "diff" in get_operations(node) - get_operations(goal):
        return advice
    if spec.form is not None or spec.unknown:
        violation = find_form_violation(spec.form, node)
        return violation or (advice if compute_key(node) == compute_key(start) else None)
    if compute_key(node) == compute_key(goal):
        return None
    # Without a declared form, a result is about as simple as the goal.
    leftovers = (get_variables(node) & get_variables(start)) - get_variables(goal)
    leftovers |= (get_operations(node) & get_operations(start)) - get_operations(goal)
    earlier = [start, *(bind(spec.parse_text(text)) for text in spec.milestones)]
    is_long = not is_comparably_short(node, goal)
    is_earlier = compute_key(node) in map(compute_key, earlier)
    return advice if leftovers or is_long or is_earlier else None


def is_comparably_short(node: Node, goal: Node) -> bool:
    return count_leaves(node) <= 1.3 * count_leaves(goal) + 3


def _inline_own_definitions(node: Node, spec: DerivationSpec) -> Node:
    if isinstance(node, nodes.Definition):
        is_own = node.name not in spec.context.scope.definitions
        return _inline_own_definitions(node.value, spec) if is_own else node
    return node.map_children(lambda child: _inline_own_definitions(child, spec))


def inline_definitions(node: Node) -> Node:
    if isinstance(node, nodes.Definition):
        return inline_definitions(node.value)
    return node.map_children(inline_definitions)


def has_alternatives(node: Node) -> bool:
    """Return True if `node` contains an "or" or a ±."""
    return bool(find_nodes(nodes.Or, node))


def count_leaves(node: Node) -> int:
    parts = walk_tree(node, skip=nodes.Definition)
    return sum(not part.children or isinstance(part, nodes.Definition) for part in parts)


def split_factors(node: Node) -> tuple[list[Node], list[Node]]:
    """Return the factors above and below the fraction bar, without signs and without 1."""
    match node:
        case nodes.Negate(operand):
            return split_factors(operand)
        case nodes.Multiply(factors):
            pairs = list(map(split_factors, factors))
            return [x for pair in pairs for x in pair[0]], [x for pair in pairs for x in pair[1]]
        case nodes.Divide(numerator, denominator):
            (above, below), (inverse_below, inverse_above) = map(
                split_factors, (numerator, denominator)
            )
            return above + inverse_above, below + inverse_below
    return [] if node == nodes.ONE else [node], []


@lru_cache(maxsize=2048)
def compute_key(node: Node) -> Hashable:
    """Return a key that is equal for formulas that differ only in notation, order or signs."""
    match node:
        case nodes.Definition(name, value):
            return compute_key(value) if is_literal(value) else name
        case nodes.Negate() | nodes.Multiply() | nodes.Divide():
            above, below = split_factors(node)
            above = [
                x for x in above if not (isinstance(x, nodes.Definition) and x.value == nodes.ONE)
            ]
            if len(above) <= 1 and not below:
                return compute_key([*above, nodes.ONE][0])
            return _count_keys(above), _count_keys(below)
        case nodes.Relation(left, sign, right) if sign in (">", ">="):
            return compute_key(nodes.Relation(right, FLIPPED[sign], left))
        case nodes.Add() | nodes.And() | nodes.Or() | nodes.Relation(_, "=" | "!=", _):
            return type(node).__name__, _count_keys(list(node.children))
        case nodes.UninterpretedCall(name, argument):
            return name, compute_key(argument)
        case nodes.Index(array, _):
            return nodes.Index, compute_key(array), *map(compute_key, node.subscripts)
        case nodes.Sum(nodes.Divide(term, divisor), index) if index not in divisor.free_symbols:
            return compute_key(nodes.Divide(replace(node, body=term), divisor))
        case nodes.Iteration():
            return type(node).__name__, compute_key(node.body)
    label = (
        getattr(node, "name", None) or getattr(node, "sign", None) or getattr(node, "text", None)
    )
    return type(node).__name__, label, *map(compute_key, node.children)


def _count_keys(parts: list[Node]) -> Hashable:
    return frozenset(Counter(map(compute_key, parts)).items())


def contains_whole(node: Node, part: Node) -> bool:
    """Return True if `node` is `part`, or `part` with further terms or factors around it."""
    if compute_key(node) == compute_key(part):
        return True
    if isinstance(node, nodes.Predicate):
        pairs = zip(node.children, part.children, strict=True)
        is_parallel = type(node) is type(part) and len(node.children) == len(part.children)
        return is_parallel and all(contains_whole(*pair) for pair in pairs)
    if isinstance(node, nodes.Add):
        terms = Counter(map(compute_key, node.terms))
        has_terms = isinstance(part, nodes.Add) and Counter(map(compute_key, part.terms)) <= terms
        return has_terms or any(contains_whole(term, part) for term in node.terms)
    above = split_factors(node)[0]
    return above != [node] and any(contains_whole(factor, part) for factor in above)
