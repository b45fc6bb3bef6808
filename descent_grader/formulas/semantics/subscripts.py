"""Interpret subscripts: their axes, their ranges and their first index."""

import re

from descent_grader.formulas.nodes import (
    ONE,
    Definition,
    Index,
    Node,
    ShiftedIndex,
    Size,
    Symbol,
    make_difference,
    make_integer,
)
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import (
    Syntax,
    get_text,
)
from descent_grader.formulas.semantics.scope import Scope
from descent_grader.formulas.tree import find_nodes

INDEX_LETTERS = ("i", "j", "k", "l")


def split_subscript(subscript: Syntax, is_matrix: bool) -> tuple[Syntax, ...]:
    """Return the index on each axis. On a matrix, `ij` and `12` are two indices."""
    if isinstance(subscript, ast.List):
        return subscript.items
    if is_matrix and re.fullmatch(r"[ijkl]{2}|\d\d", text := get_text(subscript)):
        return tuple(map(ast.Number if text.isdigit() else ast.Name, text))
    return (subscript,)


def find_axis_range(body: Node, index: str) -> tuple[Node, Node] | None:
    """Return the first and last value of `index` on the first axis that it subscripts."""
    for node in find_nodes(Index, body, skip=Definition):
        if not set(node.array.free_symbols) <= set(body.free_symbols) - {index}:
            continue
        for axis, subscript in enumerate(node.subscripts):
            size = Size(node.array, axis)
            match subscript:
                case Symbol(name) if name == index:
                    return ONE, size
                case ShiftedIndex((Symbol(name), offset)) if name == index:
                    return make_difference(ONE, offset), make_difference(size, offset)
    return None


def find_row_matrix(scope: Scope, name: str) -> str | None:
    """Return "X" for "x" if X is a matrix and x has no meaning of its own: x_i is then a row."""
    is_free = name not in scope.shapes and name not in scope.definitions
    is_matrix = scope.is_matrix(scope.definitions.get(name.upper(), Symbol(name.upper())))
    return name.upper() if is_free and len(name) == 1 and name.islower() and is_matrix else None


def has_subscripted_symbol(node: Node, index: str) -> bool:
    """Return True if a plain symbol, such as c_k, only appears to depend on `index`."""
    return any(index in re.split(r"[_+-]", name)[1:] for name in node.free_symbols)


def make_index(array: Node, subscripts: tuple[Node, ...], first_index: int) -> Node:
    if first_index != 1:
        offset = make_integer(1 - first_index)
        subscripts = tuple(ShiftedIndex((subscript, offset)) for subscript in subscripts)
    return Index(array, subscripts)
