"""Find the names that an answer introduces, before or after their use.

An equation is a definition if a new name stands alone on one side, so no keyword is needed.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation.equations import (
    INDEX_NAMES,
    get_known_names,
    get_stray_symbols,
    solve_square,
    solve_substitution,
    split_equations,
)
from descent_grader.formulas.derivation.sequences import Sequences
from descent_grader.formulas.derivation.specification import DerivationSpec
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.lexer import DeclaredNames
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.syntax import Syntax, get_symbol_name
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.tree import walk_tree

MAX_DEFINITIONS = 12


def find_definitions(
    texts: Sequence[str], substitutions: Sequence[str], spec: DerivationSpec, sequences: Sequences
) -> tuple[str, ...]:
    """Return the definitions among the formulas `texts`, as assumptions.

    In the equations `substitutions`, the new name need not stand alone.
    """
    definitions = list(_find_aliases(texts, spec))
    # In an induction, `n = 0` names a case.
    indices = INDEX_NAMES.union(re.findall(r"[_^][({]?([nt])(?![A-Za-z])", " ".join(texts)))
    equations = [
        solve_square(name, value)
        for text in (*texts, *substitutions)
        for name, value in split_equations(text)
        if not (name in indices and value.isdigit()) and not (name[1:] and name[0] in sequences)
    ]
    context = spec.build_context(tuple(definitions))
    # First, because a later `t = 1` may only name a value of such a parameter.
    equations[:0] = [pair for text in substitutions for pair in solve_substitution(text, context)]
    released = {name for name, _value in equations if _parse_name(name) in spec.released_names}
    is_changed, unsolved = True, list(substitutions)
    while is_changed:  # A definition can use a name that is defined after it.
        is_changed = False
        for name, value in list(equations):
            is_definition = name in released or _is_definition(name, value, context)
            if len(definitions) < MAX_DEFINITIONS and is_definition:
                equations.remove((name, value))
                with suppress(ValueError):
                    context = spec.build_context((*definitions, f"{name} = {value}"))
                    definitions.append(f"{name} = {value}")
                    is_changed = True
                    released.discard(name)
        if not is_changed and unsolved:
            equations += solve_substitution(unsolved.pop(0), context)
            is_changed = True
    return tuple(definitions)


def expand_labels(texts: Sequence[str], context: AssumptionContext) -> list[str]:
    """Replace each label that reads as a product, such as r(theta + h), by its stated value."""
    labels: dict[str, str] = {}
    for name, value in (pair for text in texts for pair in split_equations(text)[:1]):
        if match := re.fullmatch(r"([A-Za-z](?:_\w)?)(\([^()]*[-+_][^()]*\))", name):
            head, scope = match[1], context.scope
            is_defined_array = head in scope.definitions and scope.is_array(scope.definitions[head])
            is_new = head[0] not in (*scope.names, *context.declared_names.functions)
            if is_defined_array or is_new:
                labels.setdefault(r"\s*".join(map(re.escape, name.replace(" ", ""))), value)
    expanded = list(texts)
    for pattern, value in list(labels.items())[:3]:
        replacement = f"({value})".replace("\\", "\\\\")
        if len(value) < 100:
            expanded = [
                re.sub(rf"(?<![A-Za-z]){pattern}", replacement, text, count=6) for text in expanded
            ]
    return expanded


def _parse_name(text: str) -> str | None:
    try:
        return get_symbol_name(parse_formula(text, DeclaredNames()))
    except ParseError:
        return None


def _is_definition(name_text: str, value_text: str, context: AssumptionContext) -> bool:
    try:
        name = parse_formula(name_text, context.declared_names)
        parameters: list[str | None] = []
        if (
            isinstance(name, ast.Multiply)
            and len(name.factors) == 2
            and ast.get_brackets(name.factors[1]) == "()"
        ):
            parameters = list(map(get_symbol_name, ast.get_items(name.factors[1])))
            name = name.factors[0]
        elif isinstance(name, ast.Apply) and name.name not in context.declared_names.functions:
            parameters, name = list(map(get_symbol_name, name.arguments)), ast.Name(name.name)
        if not all(parameters) or not _is_new_name(name, context):
            return False
        value = context.bind(parse_formula(value_text, context.declared_names))
    except ParseError:
        return False
    return not get_stray_symbols(value, context) - set(parameters)


def _is_new_name(name: Syntax, context: AssumptionContext) -> bool:
    spelling = get_symbol_name(name)
    if not spelling or spelling in get_known_names(context) or spelling[0] in "∇∂":
        return False
    if isinstance(name, ast.Subscript) and ast.get_text(name.subscript) in ("i", "j"):
        return get_symbol_name(name.base) not in context.scope.names
    node = context.bind(name)
    is_primed_array = spelling.endswith("'") and (
        isinstance(node, nodes.Transpose) or nodes.is_call(node, "transpose")
    )
    return isinstance(node, nodes.Symbol) or node == nodes.Constant("e") or is_primed_array


def _find_aliases(texts: Sequence[str], spec: DerivationSpec) -> list[str]:
    """Return definitions that make `a*` and `c_∞` other names of an equation's unknown."""
    if not spec.unknown or ast.get_signs(spec.parse_text(spec.goal)) != ("=",):
        return []
    pattern = re.compile(rf"{re.escape(spec.unknown)}(?:\*|hat|_(?:∞|[a-z]{{3,}}))")
    names = set()
    for text in texts:
        with suppress(ParseError):
            names |= set(
                map(
                    get_symbol_name,
                    walk_tree(spec.parse_text(f"0 {text}" if text[0] == "=" else text)),
                )
            )
    aliases = [name for name in names if name and pattern.fullmatch(name)]
    return [
        f"{name.replace('*', '^*')} = {spec.unknown}"
        for name in sorted(aliases)[:3]
        if name not in spec.context.scope.names
    ]
