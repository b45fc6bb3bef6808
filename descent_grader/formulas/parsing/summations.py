"""Determine the extent of a sum's body and the range of its index."""

from dataclasses import replace

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing import concrete_syntax as cst
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import Syntax, get_text, join_items, make_difference
from descent_grader.formulas.tree import find_nodes, walk_tree


def get_index_name(*subscripts: Syntax | None) -> str:
    """Return the first name under a summation sign."""
    return next((node.name for node in find_nodes(ast.Name, *filter(None, subscripts))), "i")


def pop_summand(stack: list[Syntax], index: str) -> list[Syntax]:
    """Pop the items up to the next sum over the same `index`, as in Σa / Σb."""
    start = 0
    for position, item in enumerate(stack[:-1]):
        if cst.get_prefix_name(item) == "sum":
            subscripts = (script for script in item.children if isinstance(script, cst.Subscript))
            if get_index_name(*subscripts) == index:
                start = position + 1 + isinstance(stack[position + 1], cst.Operator)
    items = stack[start:]
    del stack[start:]
    return items


def extend_summands(terms: list[Syntax]) -> Syntax:
    """Add `terms`, moving into a sum the later terms that use its index: Σ_k J_k - J_(k+1)."""
    for position, term in enumerate(terms[:-1]):
        last = term
        while isinstance(last, ast.Multiply) and last.operator != "@":
            last = last.factors[-1]
        if not isinstance(last, ast.BigOperator) or last.name != "sum":
            continue
        index = get_index_name(last.lower)
        uses = [n for n in range(position + 1, len(terms)) if _has_subscript(terms[n], index)]
        if uses:
            body = ast.Add((last.body, *terms[position + 1 : uses[-1] + 1]))
            extended = _replace_last_factor(term, replace(last, body=body))
            return join_items(ast.Add, [*terms[:position], extended, *terms[uses[-1] + 1 :]])
    return ast.Add(tuple(terms))


def _has_subscript(term: Syntax, index: str) -> bool:
    nodes = find_nodes(ast.Subscript, term, skip=ast.BigOperator)
    return ast.Name(index) in walk_tree(*(node.subscript for node in nodes))


def _replace_last_factor(term: Syntax, factor: Syntax) -> Syntax:
    if not isinstance(term, ast.Multiply):
        return factor
    *leading, last = term.factors
    return replace(term, factors=(*leading, _replace_last_factor(last, factor)))


def convert_generator(name: str, argument: Syntax) -> Syntax | None:
    """Convert `Sum(x_i, (i, 1, m))` or `sum(x[i] for i in range(m))`."""
    while isinstance(argument, ast.Group) and argument.content:
        argument = argument.content
    match argument:
        case ast.List((body, ast.Group(ast.List((ast.Name() as index, first, last)), "()"))):
            return ast.BigOperator(name, body, ast.Chain((index, first), ("=",)), last)
        case ast.Qualified((body, ast.Chain((index, ast.Call("range", bounds)), ("in",)), *_)):
            if len(bounds) in (1, 2):
                first, stop = (ast.ZERO, *bounds)[-2:]
                lower, upper = ast.Chain((index, first), ("=",)), make_difference(stop, ast.ONE)
                return ast.BigOperator(name, _convert_python_indices(body), lower, upper)
    return None


def _convert_python_indices(node: Syntax) -> Syntax:
    if not isinstance(node, ast.PythonIndex):
        return node.map_children(_convert_python_indices)
    base, indices = node.base, node.indices
    if isinstance(base, ast.PythonIndex):
        indices, base = (*base.indices, *indices), base.base
    return ast.Subscript(base, join_items(ast.List, [ast.Add((i, ast.ONE)) for i in indices]))


def get_index_range(node: ast.BigOperator) -> tuple[str, Syntax | None, Syntax | None]:
    """Return the index of `node`, and its first and last values where they are written."""
    match node.lower:
        case ast.Arrows((ast.Name(name), target), ("=>",)) if node.name == "lim":
            return name, target, None
        case None | ast.Name():
            return get_text(node.lower), None, node.upper
        case ast.Chain((index, _), ("in",)):
            return get_text(index), None, None
        case ast.Chain((ast.Name(name), ast.Range(first, last)), ("=",)):
            return name, first, last
        case ast.Chain((ast.Name(name), first), ("=",)):
            return name, first, node.upper
        case ast.Chain((*firsts, index, bound), (*signs, "<" | "<=" as sign)):
            if signs in ([], ["<="]) and not index.children:
                last = bound if sign == "<=" else make_difference(bound, ast.ONE)
                return get_text(index), firsts[0] if firsts else None, last
    raise ParseError(N_("Say what the index runs over, as in `sum_(i=1)^m`."))
