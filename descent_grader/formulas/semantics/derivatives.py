"""Bind a derivative, by a symbol or by a defined quantity."""

from functools import cache

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError, make_notation_error
from descent_grader.formulas.nodes import (
    ONE,
    Comprehension,
    Definition,
    Derivative,
    Index,
    Let,
    Node,
    Symbol,
    Vector,
)


def make_derivative(body: Node, variables: tuple[Node, ...]) -> Node:
    match variables:
        case (Definition(_, Vector(entries)),) if all(isinstance(x, Symbol) for x in entries):
            return Derivative(body, entries)
        case (Definition() as defined,) | (Index(Definition() as defined),):
            # In the chain rule's dJ/dr_i, the defined r is varied as if it were independent.
            symbol = Symbol(defined.name + "#")
            inner, variable = (_replace_node(x, defined, symbol) for x in (body, variables[0]))
            if inner == body:  # The body may have the value of the name, and not the name.
                value, entry = defined.value, Symbol(symbol.name)
                if isinstance(value, Comprehension) and value.first == ONE:
                    inner = _replace_node(body, value.body, Index(entry, (Symbol(value.index),)))
                else:
                    inner = _replace_node(body, value, entry)
            if inner == body:
                raise make_notation_error(f"∂/∂{defined.name}")
            return Let(Derivative(inner, (variable,)), (symbol.name,), (defined,))
    symbols = [
        variable.array if isinstance(variable, Index) else variable for variable in variables
    ]
    if not symbols or not all(isinstance(symbol, Symbol) for symbol in symbols):
        raise ParseError(N_("Write a derivative as `d/dx (...)` or `∂J/∂x`."))
    return Derivative(body, variables)


def _replace_node(root: Node, old: Node, new: Node) -> Node:
    @cache  # definitions share subtrees
    def visit(node: Node) -> Node:
        return new if node == old else node.map_children(visit)

    return visit(root)
