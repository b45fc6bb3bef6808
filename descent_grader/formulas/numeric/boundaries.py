"""Find the expressions at whose zeros a node's behaviour can change."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, islice, product

from descent_grader.formulas.nodes import (
    LOEWNER_SIGNS,
    ONE,
    And,
    Call,
    Divide,
    Expectation,
    ForAll,
    Iteration,
    Let,
    Node,
    Power,
    Predicate,
    Relation,
    is_natural_literal,
    make_difference,
)

_NONSMOOTH_AT_ZERO = (
    "abs",
    "norm",
    "sign",
    "sqrt",
    "cbrt",
    "log",
    "log2",
    "log10",
    "frobenius",
    "relu",
)


def find_equation_systems(predicate: Node) -> list[tuple[Node, ...]]:
    """Return each set of equations that `predicate` joins by `and`, as residuals."""
    if isinstance(predicate, Relation):
        return [(make_difference(*predicate.children),)] if predicate.sign in ("=", "!=") else []
    if not isinstance(predicate, Predicate) or isinstance(predicate, ForAll):
        return []
    found = [(x, systems) for x in predicate.children if (systems := find_equation_systems(x))]
    if isinstance(predicate, And) and len(found) < 8:
        equalities = [each for x, each in found if not (isinstance(x, Relation) and x.sign == "!=")]
        if equalities:
            # The simplest equation comes first, so that the others can be solved in turn.
            joined = (sum(choice, ()) for choice in islice(product(*equalities), 64))
            return [tuple(sorted(each, key=lambda x: len(x.free_symbols))) for each in joined]
    return [system for _operand, systems in found for system in systems]


@lru_cache(maxsize=2048)
def find_boundaries(node: Node) -> tuple[Node, ...]:
    """Return expressions at whose zeros `node` changes branch or truth value, or is undefined."""
    return tuple(dict.fromkeys(_generate_boundaries(node)))


def _generate_boundaries(node: Node) -> Iterator[Node]:
    children = node.children
    if not children:
        return
    match node:
        case ForAll():
            return
        case Relation(left, sign, right) if sign in LOEWNER_SIGNS:
            yield Call("det", (make_difference(left, right),))
        case Expectation(body, outcomes):
            firsts = (ONE,) * len(outcomes)
            yield from (Let(inner, outcomes, firsts) for inner in find_boundaries(body))
            return
        case Relation(left, _, right):
            yield make_difference(left, right)
        case Divide(_, denominator):
            yield denominator
        case Power(base, exponent) if not is_natural_literal(exponent):
            yield base
        case Call("max" | "min", arguments):
            yield from (make_difference(a, b) for a, b in combinations(arguments, 2))
        case Call("inv" | "solve", arguments):
            yield Call("det", arguments[:1])
        case Call(name, arguments) if name in _NONSMOOTH_AT_ZERO:
            yield arguments[0]
        case Iteration(body, index, first):  # the first term represents all of them
            yield from (Let(inner, (index,), (first,)) for inner in find_boundaries(body))
            children = children[1:]
        case Let(body):
            yield from (replace(node, body=inner) for inner in find_boundaries(body))
            children = children[1:]
    for child in children:
        if child.children:
            yield from find_boundaries(child)
