"""Split an equation into a name and its value, solving for the name if it does not stand alone."""

import re
from contextlib import suppress

from descent_grader.formulas import nodes
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.latex import format_latex
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.syntax import Syntax, get_symbol_name
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.tree import walk_tree

INDEX_NAMES = frozenset("ijk")

_RELATION = re.compile(r"[(\[{]|[)\]}]|[<>!:=]?=|[<>≤≥≠∈]|\\(?:[lgn]eq?|in)(?![a-z])| in ")


def get_stray_symbols(node: nodes.Node, context: AssumptionContext) -> set[str]:
    """Return the symbols of `node` that neither the question nor the answer introduces."""
    generated = {name for name in node.free_symbols if "#" in name or "(" in name}
    known = get_known_names(context) | generated | set(nodes.get_index_symbols(node))
    limits = {
        name
        for each in walk_tree(node)
        if isinstance(each, nodes.Sum)
        for name in each.last.free_symbols
    }
    return set(node.free_symbols) - known - limits


def get_known_names(context: AssumptionContext) -> set[str]:
    """Without arrays, a letter such as k is no index, and is free for the answer's own use."""
    return context.scope.names | (INDEX_NAMES if context.scope.shapes else set())


def split_equations(text: str) -> list[tuple[str, str]]:
    """Return the candidates (name, value): the first equation, and the last one reversed."""
    sides, signs, depth, start = [], [], 0, 0
    for match in _RELATION.finditer(text):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if not depth and match[0] not in ")]}":
            sides.append(text[start : match.start()].strip())
            signs.append(match[0] in ("=", ":="))
            start = match.end()
    sides.append(text[start:].strip())
    pairs = [(sides[0], sides[1])] if signs and signs[0] else []
    pairs += [(sides[-1], sides[-2])] if signs and signs[-1] else []
    return [(name, value) for name, value in pairs if name and value and len(name) < 40]


def solve_square(name: str, value: str) -> tuple[str, str]:
    """Return `s^2 = v`, the usual definition of a variance, as `s = sqrt(v)`."""
    square = re.fullmatch(r"(\\?[^\W\d²]+)(?:²|\^2|\^\{2\})", name)
    return (square[1], f"sqrt({value})") if square else (name, value)


def solve_substitution(text: str, context: AssumptionContext) -> list[tuple[str, str]]:
    """Return `eta = t/L` as `t = eta L`, if its only new name occurs once."""
    with suppress(ParseError):
        equation = parse_formula(text, context.declared_names)
        if ast.get_signs(equation)[:1] != ("=",):
            return []
        sides = equation.children[:2]
        strays = set().union(*(get_stray_symbols(context.bind(side), context) for side in sides))
        uses = [each for each in walk_tree(*sides) if get_symbol_name(each) in strays]
        if len(uses) == 1 and uses[0] not in sides:
            side, value = sides if uses[0] in walk_tree(sides[0]) else sides[::-1]
            if solution := _isolate_name(uses[0], side, value):
                return [(format_latex(uses[0]), format_latex(solution))]
    return []


def _isolate_name(name: Syntax, side: Syntax, value: Syntax) -> Syntax | None:
    """Solve `side = value` for `name`, by inverting each operation around it."""
    if side == name:
        return value
    inner = next(child for child in side.children if name in walk_tree(child))
    others = [ast.Group(child, "()") for child in side.children if child is not inner]
    value = ast.Group(value, "()")
    match side:
        case ast.Group():
            pass
        case ast.Negate():
            value = ast.Negate(value)
        case ast.Add():
            value = ast.Add((value, *map(ast.Negate, others)))
        case ast.Multiply():
            value = ast.Divide(value, ast.join_items(ast.Multiply, others))
        case ast.Divide(numerator, _):
            value = (
                ast.Multiply((value, *others))
                if inner is numerator
                else ast.Divide(others[0], value)
            )
        case _:
            return None
    return _isolate_name(name, inner, value)
