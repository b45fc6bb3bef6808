"""Decide whether a name before a bracket is a function or a factor."""

import re

from descent_grader.formulas.errors import make_notation_error
from descent_grader.formulas.parsing.aliases import NAMES
from descent_grader.formulas.parsing.lexer import END_TOKEN, DeclaredNames, Token

_CONVENTIONAL_FUNCTIONS = {
    "sigma": "sigmoid", "sigma'": "sigmoid_derivative", "lambda_max": "lambda_max",
    "lambda_min": "lambda_min", "sigma_max": "sigma_max",
}  # fmt: skip
CONVENTIONAL_NAMES = frozenset({*_CONVENTIONAL_FUNCTIONS, "E", "O", "o"})
"""Each is a function unless the question also uses it as a value."""
FUNCTION_LETTERS = ("f", "F", "phi", "psi")
AMBIGUOUS_LETTERS = ("g", "h", "l", "G", "J", "Q", "R")
_NEVER_FUNCTIONS = ("d", "∂", "e", "pi", "I", "U", "u", "i", "j", "k", "∞", "…")


def _get_token(tokens: list[Token], index: int) -> Token:
    return tokens[index] if 0 <= index < len(tokens) else END_TOKEN


def _is_script(tokens: list[Token], index: int) -> bool:
    return _get_token(tokens, index - 1).kind in ("SUB", "POWER")


def is_applied(tokens: list[Token], index: int) -> bool:
    """Return True if `tokens[index]` is directly followed by a parenthesis."""
    following = _get_token(tokens, index + 1)
    return following.value == "(" and not following.is_spaced and not _is_script(tokens, index)


def mark_functions(tokens: list[Token], declared_names: DeclaredNames) -> list[Token]:
    """Turn the names that are used as functions into function tokens."""
    output, index = [], 0
    while index < len(tokens):
        token, length = tokens[index], 1
        if token.kind == "NAME" and index + 1 < len(tokens) and not _is_script(tokens, index):
            token, length = _classify_name(tokens, index, declared_names)
        output.append(token)
        index += length
    return output


def _classify_name(tokens: list[Token], index: int, declared: DeclaredNames) -> tuple[Token, int]:
    token, following = tokens[index], tokens[index + 1]
    name, length = token.value, 1
    if name in ("lambda", "sigma") and following.kind == "SUB":
        match [each.value for each in tokens[index + 2 : index + 5]]:
            case ["{", label, "}"] | ["(", label, ")"]:
                name, length = f"{name}_{label}", 5
            case [label, *_]:
                name, length = f"{name}_{label}", 3
    stem = name.rstrip("'")
    if name == "E" and "E" not in declared.names and _is_expectation(tokens, index, declared):
        return token._replace(kind="FUNC"), 1
    if stem in declared.functions or _get_token(tokens, index + length).value != "(":
        return token, 1
    if stem not in declared.names:
        if name in _CONVENTIONAL_FUNCTIONS:
            return token._replace(kind="FUNC", value=_CONVENTIONAL_FUNCTIONS[name]), length
        if name in ("O", "o"):
            raise make_notation_error(f"{name}(...)", token.position)
    if declared.is_complete and is_applied(tokens, index) and _is_unknown(tokens, index, declared):
        return token._replace(kind="CALL", value="@" + token.value), 1
    return token, 1


def _is_expectation(tokens: list[Token], index: int, declared: DeclaredNames) -> bool:
    following = tokens[index + 1]
    if following.kind == "SUB":
        return "[" in (_get_token(tokens, index + 3).value, _get_token(tokens, index + 5).value)
    if "E" in declared.functions:
        return following.kind in ("OPEN", "BAR", "NAME", "FUNC", "BIG", "FRAC")
    is_norm = (
        following.value == _get_token(tokens, index + 2).value == "|" and not following.is_spaced
    )
    return following.value in ("[", "(") or is_norm


def _is_unknown(tokens: list[Token], index: int, declared: DeclaredNames) -> bool:
    """Return True if the name at `index` is applied like a function that is not declared."""
    name, argument = tokens[index].value, _get_token(tokens, index + 2)
    stem = re.sub(r"(bar)?[*']*$", "", name)
    if name in declared.names or stem in declared.names:
        is_foreign = argument.kind == "NAME" and argument.value not in declared.names
        return is_foreign and stem in ("J", "Q", *FUNCTION_LETTERS)
    if name in _NEVER_FUNCTIONS or _get_token(tokens, index - 1).value in ("d", "∂"):
        return False
    if stem in FUNCTION_LETTERS + AMBIGUOUS_LETTERS or name.endswith("'"):
        return True
    # A new scalar is a bound variable, or the parameter of a set such as t(1, -1).
    is_bare = any(x.value == name and not is_applied(tokens, n) for n, x in enumerate(tokens))
    scales_tuple = is_short_name(name) and any(x.kind == "COMMA" for x in tokens[index:])
    return not is_bare and not scales_tuple


def is_short_name(name: str) -> bool:
    return len(name) < 3 or name in NAMES


def find_implicit_functions(lines: list[list[Token]], known_names: frozenset[str]) -> set[str]:
    """Return the undeclared names that `lines` use only as functions, such as f in f(x + y)."""
    applied, bare, evident = set(), set(), set()
    for tokens in lines:
        values = [token.value for token in tokens]
        label_end = values.index(")") + 1 if ")" in values else 0
        has_label = values[1:2] == ["("] and values[label_end : label_end + 1] == ["="]
        for index, token in enumerate(tokens[has_label:], has_label):
            if token.kind != "NAME" or _is_script(tokens, index):
                continue
            stem = token.value.rstrip("'")
            if not is_applied(tokens, index):
                bare.add(stem)
                continue
            applied.add(stem)
            if stem != token.value or _get_token(tokens, index + 3).value == ")":
                evident.add(stem)
    names = applied - bare - known_names
    for name in sorted(names):
        if name.isalpha() and not is_short_name(re.sub("bar$|hat$|tilde$", "", name)):
            raise make_notation_error(f"{name}(...)")
    return {x for x in names if x in FUNCTION_LETTERS or (x in AMBIGUOUS_LETTERS and x in evident)}
