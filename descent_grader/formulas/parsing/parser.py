"""Parse text to a syntax tree. No text is ever executed."""

from collections import Counter
from functools import lru_cache

from descent_grader.formulas.errors import make_notation_error
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.disambiguation import (
    MAX_NESTING,
    disambiguate_tokens,
    make_nesting_error,
)
from descent_grader.formulas.parsing.grammar import parse_concrete_tree
from descent_grader.formulas.parsing.lexer import DeclaredNames, Token, scan_tokens
from descent_grader.formulas.parsing.precedence import PrecedenceParser
from descent_grader.formulas.parsing.syntax import Syntax, get_signs, get_text
from descent_grader.formulas.tree import measure_depth, walk_tree


@lru_cache(maxsize=1024)
def parse_formula(text: str, declared_names: DeclaredNames, loosely: bool = False) -> Syntax:
    """Parse one line. With `loosely`, `1/2m` is 1/(2m), `q^2k` q^(2k) and `log q k` k log q."""
    tokens = disambiguate_tokens(scan_tokens(text, declared_names), declared_names)
    return _parse_quantified(tokens, "d" in declared_names.names, loosely)


def _parse_quantified(tokens: list[Token], is_d_declared: bool, loosely: bool) -> Syntax:
    """Parse `for all x: body`, `body for all x`, or a formula without a quantifier."""
    kinds = [token.kind for token in tokens]
    if "FORALL" not in kinds:
        return _parse_tokens(tuple(tokens), is_d_declared, loosely)
    start = kinds.index("FORALL")
    if start > 0:
        declaration, body = tokens[start + 1 :], tokens[: start - (kinds[start - 1] == "COMMA")]
    else:
        end = next((kinds.index(kind) for kind in ("MID", "COMMA") if kind in kinds), len(kinds))
        declaration, body = tokens[1:end], tokens[end + 1 :]
    if kinds.count("FORALL") > 1 or not declaration or not body:
        raise make_notation_error("∀", tokens[start].position)
    return ast.ForAll(
        *(_parse_tokens(tuple(x), is_d_declared, loosely) for x in (declaration, body))
    )


@lru_cache(maxsize=64)  # the loose reading has the same concrete tree
def _parse_concrete_tree(tokens: tuple[Token, ...]) -> Syntax:
    concrete_tree = parse_concrete_tree(tokens)
    if len(tokens) > MAX_NESTING and measure_depth(concrete_tree) > 6 * MAX_NESTING:
        raise make_nesting_error()
    return concrete_tree


@lru_cache(maxsize=256)  # a reference is parsed again once all of its names are declared
def _parse_tokens(tokens: tuple[Token, ...], is_d_declared: bool, loosely: bool) -> Syntax:
    tree = PrecedenceParser(is_d_declared, loosely).fold_node(_parse_concrete_tree(tokens))
    if len(tokens) > MAX_NESTING and measure_depth(tree) > 3 * MAX_NESTING:
        raise make_nesting_error()
    return tree


def get_names(tree: Syntax) -> set[str]:
    """Return the names as the lexer matches them: `theta_1` gives theta and theta_1."""
    names = Counter[str]()
    for node in walk_tree(tree):
        if isinstance(node, ast.Name):
            names[node.name] += 1
        elif isinstance(node, ast.Subscript):
            if isinstance(node.base, ast.Name) and not node.subscript.children:
                names[f"{node.base.name}_{get_text(node.subscript)}"] += 1
        elif get_signs(node) in (("in",), ("notin",)):
            space = node.operands[1]
            while isinstance(space, ast.Power | ast.Subscript | ast.SetOperation):
                space = space.children[0]
            if get_text(space).rstrip("*") in ("R", "Z", "N"):
                names[get_text(space)] -= 1
    return set(+names)
