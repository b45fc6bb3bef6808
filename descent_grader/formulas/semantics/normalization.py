"""Give `2 eta L`, `L*2*eta` and `2·η·L` one tree, so that they share a cached judgement."""

from functools import lru_cache
from typing import Any

from descent_grader.formulas.nodes import (
    Add,
    Call,
    Definition,
    Divide,
    Index,
    Let,
    Multiply,
    Negate,
    Node,
    Number,
    Power,
    Size,
    Sum,
    Symbol,
    UninterpretedCall,
    is_call,
)
from descent_grader.formulas.semantics.context import AssumptionContext

_ARITHMETIC = (Add, Negate, Multiply, Divide, Power, Sum, Definition)


@lru_cache(maxsize=2048)
def normalize_node(node: Node, context: AssumptionContext) -> Node:
    """Return a node with the same value everywhere. Only known scalars are reordered."""
    if isinstance(node, Definition | Let | Index | UninterpretedCall):
        return node
    node = node.map_children(lambda child: normalize_node(child, context))
    if isinstance(node, Add) and _is_scalar(node, context):
        return Add(tuple(sorted(node.terms, key=_compute_sort_key)))
    if not isinstance(node, Multiply) or node.operator == "@":
        return node
    if node.operator and sum(not _is_scalar(factor, context) for factor in node.factors) > 1:
        return node
    factors: list[Node] = []
    for factor in node.factors:
        is_nested = isinstance(factor, Multiply) and _is_scalar(factor, context)
        factors += factor.children if is_nested else [factor]
    scalars = sorted((x for x in factors if _is_scalar(x, context)), key=_compute_sort_key)
    return Multiply((*scalars, *(x for x in factors if not _is_scalar(x, context))))


@lru_cache(maxsize=2048)
def _compute_sort_key(node: Node) -> tuple[Any, ...]:
    """Return a key that, unlike the hash, is the same in every process."""
    label = repr(node) if not node.children else getattr(node, "name", "")
    children = () if isinstance(node, Definition) else node.children
    return type(node).__name__, label, tuple(map(_compute_sort_key, children))


@lru_cache(maxsize=2048)
def _is_scalar(node: Node, context: AssumptionContext) -> bool:
    shapes = context.scope.shapes
    match node:
        case Symbol(name):
            return name not in shapes
        case Index(Symbol(name), subscripts):
            return context.scope.count_axes(name) == len(subscripts)
        case Number() | Size() | Call("norm"):
            return True
    is_arithmetic = isinstance(node, _ARITHMETIC) or is_call(node, "abs", "sqrt", "log", "exp")
    return is_arithmetic and all(_is_scalar(child, context) for child in node.children)
