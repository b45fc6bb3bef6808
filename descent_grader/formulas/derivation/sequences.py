"""Find and expand the sequences that an answer defines by their general term."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from descent_grader.formulas.derivation.equations import INDEX_NAMES, split_equations
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.ellipsis import expand_ellipses
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.summations import get_index_range
from descent_grader.formulas.parsing.syntax import Syntax
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.tree import find_nodes

type Sequences = Mapping[str, tuple[str, Syntax]]
"""The index and the general term of each sequence that an answer defines, by its name."""


def find_sequences(texts: Sequence[str], context: AssumptionContext) -> Sequences:
    """Return the definitions such as `D_k = J_k - B`, which hold for every subscript."""
    sequences: dict[str, tuple[str, Syntax]] = {}
    for pair in (pair for text in texts for pair in split_equations(text)):
        with suppress(ParseError):
            match parse_formula(pair[0], context.declared_names):
                case ast.Subscript(ast.Name(name), ast.Name(index)) if name not in (
                    *context.scope.names,
                    *sequences,
                    "Delta",
                ):
                    term = parse_formula(pair[1], context.declared_names)
                    names = {each.name for each in find_nodes(ast.Name, term)}
                    shapes = (context.scope.shapes.get(each) for each in names)
                    # Over the data, `u_i = ...` defines a vector, which counts from 1.
                    is_sequence = index in ("k", "n", "t", "N") or (
                        index in INDEX_NAMES and any(x and not x.first_index for x in shapes)
                    )
                    if is_sequence and index in names and name not in names and len(sequences) < 4:
                        sequences[name] = index, expand_ellipses(term)
    return sequences


def expand_sequences(syntax: Syntax, sequences: Sequences) -> Syntax:
    """Replace each term of one of `sequences` by its value."""
    if isinstance(syntax, ast.Subscript) and ast.get_text(syntax.base) in sequences:
        index, term = sequences[ast.get_text(syntax.base)]
        subscript = syntax.subscript
        value = ast.Group(subscript, "()") if subscript.children else subscript
        return ast.Group(_replace_name(term, index, value), "()")
    if not sequences:
        return syntax
    return syntax.map_children(lambda child: expand_sequences(child, sequences))


def _replace_name(syntax: Syntax, name: str, value: Syntax) -> Syntax:
    if syntax == ast.Name(name):
        return value
    if isinstance(syntax, ast.BigOperator) and get_index_range(syntax)[0] == name:
        return replace(syntax, upper=syntax.upper and _replace_name(syntax.upper, name, value))
    return syntax.map_children(lambda child: _replace_name(child, name, value))
