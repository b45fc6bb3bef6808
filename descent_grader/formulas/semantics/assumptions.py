"""Build the context of a question from the text of its assumptions and formulas."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.disambiguation import merge_names
from descent_grader.formulas.parsing.function_notation import (
    CONVENTIONAL_NAMES,
    find_implicit_functions,
)
from descent_grader.formulas.parsing.lexer import DeclaredNames, scan_tokens
from descent_grader.formulas.parsing.parser import get_names, parse_formula
from descent_grader.formulas.parsing.syntax import (
    Syntax,
    get_symbol_name,
)
from descent_grader.formulas.semantics.assumption_parser import AssumptionParser
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.semantics.declarations import parse_declarations
from descent_grader.formulas.semantics.predicates import (
    split_assumptions,
)
from descent_grader.formulas.semantics.scope import FunctionClass
from descent_grader.formulas.semantics.subscripts import (
    find_row_matrix,
)
from descent_grader.formulas.tree import find_nodes


@lru_cache(maxsize=512)
def build_context(assume: tuple[str, ...], texts: tuple[str, ...]) -> AssumptionContext:
    """Parse `assume`. The question's own formulas, `texts`, supply names and implicit arrays."""
    with _report_assumption_errors(assume):
        declarations = parse_declarations(assume)
        functions = {*filter(None, map(_get_declared_function, declarations.formulas))}
        functions |= {*declarations.function_properties, *("E" if declarations.outcomes else "")}
        unnamed = DeclaredNames(functions=frozenset(functions))
        uninterpreted = _find_functions(declarations.formulas, unnamed)
        trees, names = _parse_formulas(declarations.formulas, unnamed, uninterpreted)
        names = names._replace(names=names.names | set(declarations.outcomes))
    unconstrained = _find_functions(texts, names)
    formulas, all_names = _parse_formulas(texts, names, unconstrained)
    assumptions = [item for tree in trees for item in split_assumptions(tree)]
    context = AssumptionContext(assumed_names=set(names.names))
    scope = context.scope
    subscripts = find_nodes(ast.Subscript, *assumptions, *formulas)
    scope.names = {*all_names.names, *filter(None, map(get_symbol_name, subscripts))}
    scope.outcomes = declarations.outcomes
    scope.function_classes = dict.fromkeys(
        (*sorted(unconstrained), *declarations.function_properties), FunctionClass()
    )
    with _report_assumption_errors(assume):
        parser = AssumptionParser(context, assumptions, formulas, declarations)
        for name in sorted(uninterpreted):
            parser.declare_function(name)
        parser.populate_context()
    scope.names |= set(context.sizes)
    entries = {f"{name}_{index}" for name in scope.shapes for index in "ij"}
    entries |= {
        f"{x.lower()}_{i}" for x in scope.shapes for i in "ij" if find_row_matrix(scope, x.lower())
    }
    context.declared_names = DeclaredNames(
        frozenset(scope.names | entries), all_names.functions, True
    )
    return context


@contextmanager
def _report_assumption_errors(assume: tuple[str, ...]) -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        raise ValueError(f"cannot read the assumptions {list(assume)}: {error}") from None


def _find_functions(texts: Sequence[str], names: DeclaredNames) -> set[str]:
    if not any(re.search(r"[\w']\(", text) for text in texts):
        return set()
    lines = [merge_names(scan_tokens(text, names), names) for text in texts]
    return find_implicit_functions(lines, names.names | names.functions)


def _parse_formulas(
    texts: Sequence[str], names: DeclaredNames, functions: set[str]
) -> tuple[list[Syntax], DeclaredNames]:
    """Return the trees of `texts`, and `names` extended by their names and by `functions`."""
    names = names._replace(functions=names.functions | functions)
    trees = [parse_formula(text, names) for text in texts]
    used = frozenset().union(*map(get_names, trees))
    if values := used & CONVENTIONAL_NAMES - names.names:  # sigma is a value, so sigma(x) a product
        trees = [parse_formula(text, names._replace(names=names.names | values)) for text in texts]
    return trees, names._replace(names=names.names | used)


def _get_declared_function(text: str) -> str | None:
    """Return J for `J(a, b) = ...` and for `J: R^p -> R`."""
    if not re.match(r"\s*[^\s(:]+(\([^()+*/-]*\)\s*:?=|\s*:(?!=))", text):
        return None
    first, second = scan_tokens(text, DeclaredNames())[:2]
    return first.value if first.kind == "NAME" and second.value in ("(", ":") else None
