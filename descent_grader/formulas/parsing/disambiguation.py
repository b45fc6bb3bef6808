"""Resolve the tokens whose meaning depends on their context: bars, stars, accents, calls."""

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing.aliases import CLOSING_BRACKETS
from descent_grader.formulas.parsing.function_notation import mark_functions
from descent_grader.formulas.parsing.lexer import END_TOKEN, DeclaredNames, Token
from descent_grader.verdict import format_code_span

MAX_NESTING = 50
_ENDS_OPERAND = ("NAME", "NUMBER", "CLOSE", "POST")
_STARTS_OPERAND = ("NAME", "NUMBER", "OPEN", "FUNC", "BIG", "FRAC", "ACCENT")
_INEQUALITIES = ("<", "<=", ">", ">=")


def disambiguate_tokens(tokens: list[Token], declared_names: DeclaredNames) -> list[Token]:
    _reject_misspelled_numbers(tokens, declared_names)
    tokens = mark_functions(merge_names(tokens, declared_names), declared_names)
    return _match_brackets(_mark_calls(tokens, declared_names))


def _reject_misspelled_numbers(tokens: list[Token], declared_names: DeclaredNames) -> None:
    """Ask about `1 e-3`, and about the decimal comma in `x < 0,5`."""
    for i, token in enumerate(tokens[:-2]):
        if token.kind != "NUMBER":
            continue
        second, third, fourth = [*tokens[i + 1 : i + 4], END_TOKEN][:3]
        is_exponent = second.value in ("e", "E") and second.value not in declared_names.names
        is_signed = third.kind == "SIGN" and fourth.value.isdigit() and not fourth.is_spaced
        if is_exponent and (is_signed or (third.value.isdigit() and not third.is_spaced)):
            message = N_("Is this a power of ten? Write it without a space, as in `1e-3`.")
            raise ParseError(message, second.position)
        is_decimal = second.kind == "COMMA" and third.value.isdigit() and not third.is_spaced
        if is_decimal and token.value.isdigit():
            previous = tokens[i - 1].value if i else ""
            ends_side = previous in _INEQUALITIES and fourth.kind in ("END", "AND", "OR", "ARROW")
            if ends_side or (i == 0 and fourth.value in _INEQUALITIES):
                message = N_("Is this a decimal comma? Write a point, as in `0.5`.")
                raise ParseError(message, second.position)


def _get_values(tokens: list[Token], start: int, count: int) -> list[str]:
    return [token.value or token.kind for token in tokens[start : start + count]]


def merge_names(tokens: list[Token], declared_names: DeclaredNames) -> list[Token]:
    """Join a name with its accent, star and primes, and read `theta1` as `theta_1`."""
    output: list[Token] = []
    i = 0
    while i < len(tokens):
        token = tokens[i]
        i += 1
        if token.kind == "ACCENT":
            braced = _get_values(tokens, i, 1) == ["{"]
            single = not braced or _get_values(tokens, i + 2, 1) == ["}"]
            if not single and token.value == "bar":
                output.append(token._replace(kind="FUNC", value="overline"))
                continue
            if not single or i + braced >= len(tokens) or tokens[i + braced].kind != "NAME":
                raise ParseError(N_("An accent belongs on a single name."), token.position)
            token = Token(
                "NAME", tokens[i + braced].value + token.value, token.position, token.is_spaced
            )
            i += 3 if braced else 1
        if token.kind != "NAME" or (output and output[-1].kind in ("SUB", "POWER")):
            output.append(token)
            continue
        while suffix := _match_suffix(token.value, tokens, i, declared_names):
            token, i = token._replace(value=token.value + suffix[0]), i + suffix[1]
        output.append(token)
        after = tokens[i] if i < len(tokens) else END_TOKEN
        if (
            after.kind == "NUMBER"
            and not after.is_spaced
            and after.value.isdigit()
            and not (len(output) > 1 and output[-2].kind == "FRAC")
        ):
            output.append(Token("SUB", "_", after.position))
    return output


def _match_suffix(
    name: str, tokens: list[Token], i: int, declared_names: DeclaredNames
) -> tuple[str, int] | None:
    """Return the suffix that the tokens from `i` add to `name`, and their count."""
    if i >= len(tokens) or tokens[i].kind not in ("POST", "POWER", "SUB", "STAR", "TIMES"):
        return None
    first, *rest = _get_values(tokens, i, 4)
    if name[-4:].strip("'*") == "":
        raise make_nesting_error(tokens[i].position)
    if first == "'" or tokens[i].kind == "STAR":
        return first, 1
    if first in ("^", "_"):
        braced = rest[:1] == ["{"] and rest[2:] == ["}"]
        mark = "".join(rest[1:2] if braced else rest[:1])
        if mark in ("*", "'", "star") or (first == "_" and mark in ("bar", "hat")):
            return mark.replace("star", "*"), 4 if braced else 2
    if first == "*" and not tokens[i].is_spaced and not name.endswith("*"):
        after, beyond = [*tokens[i + 1 : i + 3], END_TOKEN, END_TOKEN][:2]
        known = name + "*" in declared_names.names
        if after.kind == "SIGN":
            starred = known or (after.is_spaced and beyond.is_spaced)
        elif after.kind in _STARTS_OPERAND:
            starred = known and (after.is_spaced or name not in declared_names.names)
        else:
            starred = known or after.kind != "BAR" or beyond.kind not in (*_STARTS_OPERAND, "BAR")
        return ("*", 1) if starred else None
    return None


def _mark_calls(tokens: list[Token], declared_names: DeclaredNames) -> list[Token]:
    """Mark the functions whose argument is in brackets, and split the digits of \\frac12."""
    output: list[Token] = []
    tokens = list(tokens)
    i = 0
    while i < len(tokens):
        token = tokens[i]
        i += 1
        if token.value == "∇":
            token, i = _merge_gradient(token, tokens, i, declared_names)
        after = tokens[i] if i < len(tokens) else END_TOKEN
        if (
            token.value == "log"
            and after.value in ("2", "10")
            and not after.is_spaced
            and _get_values(tokens, i + 1, 1) == ["("]
        ):
            token, after, i = token._replace(value="log" + after.value), tokens[i + 1], i + 1
        if token.kind == "FRAC" and after.kind == "NUMBER" and after.value[:2].isdigit():
            digits = [after.value[0], after.value[1:2], after.value[2:]]
            tokens[i : i + 1] = [Token("NUMBER", d, after.position) for d in digits if d]
        elif token.kind == "BIG":  # Σ(c - y_i)² sums squares; Python's sum(r)**2 squares a sum
            token = token._replace(kind="FUNC")
        elif token.value == "sqrt" and after.value == "[":
            token = token._replace(kind="FRAC", value="root")
        elif token.kind == "FUNC" and after.kind == "OPEN" and after.value in "([{⦃⟦":
            if token.value not in ("sum", "prod", "∇", "E") or (
                after.value == "(" and not after.is_spaced and token.value != "E"
            ):
                token = token._replace(kind="CALL")
        elif token.value in {"U", "u"} - declared_names.names and after.kind == "OPEN":
            if output and output[-1].kind == "CLOSE":
                token = Token("SETOP", "union", token.position)
        elif token.kind == "NAME" and after.value == "(":
            if token.value.rstrip("'") in declared_names.functions or token.value.startswith("∇"):
                token = token._replace(kind="CALL", value="@" + token.value)
        elif token.kind == "SLANT":  # a space in LaTeX, unless a set is being subtracted
            if after.value not in ("{", "⦃") and not (output and output[-1].value in ("R", "ℝ")):
                continue
            token = Token("SETOP", "difference", token.position)
        elif token.kind == "NOT" and after.value == "in":
            token, i = Token("REL", "notin", token.position), i + 1
        output.append(token)
    return output


def _merge_gradient(
    token: Token, tokens: list[Token], i: int, declared_names: DeclaredNames
) -> tuple[Token, int]:
    """∇J and ∇²J are names; ∇ before anything else is an operator."""
    name, end = "∇", i
    for opening in (["^", "2"], ["^", "{", "2", "}"], ["POWER", "{", "2", "}"]):
        if _get_values(tokens, end, len(opening)) == opening:
            name, end = "∇∇", end + len(opening)
    for opening in (["_", "theta"], ["_", "{", "theta", "}"]):
        if _get_values(tokens, end, len(opening)) == opening:
            end += len(opening)
    if "".join(_get_values(tokens, end, 1)) in ("J", "f", "F", "Q", *declared_names.functions):
        return Token("NAME", name + tokens[end].value, token.position, token.is_spaced), end + 1
    return token, i


def _match_brackets(tokens: list[Token]) -> list[Token]:
    """Classify each bar as opening or closing, and check that the brackets are balanced."""
    output: list[Token] = []
    unclosed: list[Token] = []
    for i, token in enumerate(tokens):
        if token.kind == "BAR":
            token = token._replace(kind=_classify_bar(tokens, i, output, unclosed))
        elif token.value == "<" and _opens_inner_product(tokens, i, output):
            token = token._replace(kind="OPEN", value="⟨")
        elif token.value == ">" and unclosed and unclosed[-1].value == "⟨":
            token = token._replace(kind="CLOSE", value="⟩")
        if token.kind == "OPEN":
            unclosed.append(token)
            if len(unclosed) > MAX_NESTING:
                raise make_nesting_error(token.position)
        elif token.kind == "CLOSE":
            if not unclosed or token.value not in CLOSING_BRACKETS[unclosed.pop().value]:
                raise ParseError(
                    N_("This closing bracket has no matching opening one."), token.position
                )
        elif token.kind == "NUMBER" and output and output[-1].kind == "NUMBER" and token.is_spaced:
            before = [earlier.kind for earlier in output[-3:]]
            if "FRAC" not in before and not {"POWER", "SUB"}.intersection(before[-2:]):
                message = N_("An operator or a comma was expected before {text}.")
                raise ParseError(message, token.position, text=format_code_span(token.value))
        output.append(token)
    if unclosed:
        raise ParseError(N_("This bracket is never closed."), unclosed[-1].position)
    return output


def _classify_bar(tokens: list[Token], i: int, output: list[Token], unclosed: list[Token]) -> str:
    if not output or output[-1].kind not in _ENDS_OPERAND:
        return "OPEN"
    bar, inner = tokens[i].value, unclosed[-1].value if unclosed else ""
    later = [j for j in range(i + 1, min(len(tokens), i + 200)) if tokens[j][:2] == ("BAR", bar)]
    if inner == bar:
        if len(later) > 24:
            return "CLOSE"
        # In |1 - eta|L|| the bars that cannot open anything outnumber the open ones.
        closing = sum(_only_closes(tokens, j) for j in later)
        opening = sum(_only_opens(tokens, j) for j in later)
        spare = closing - opening - sum(token.value == bar for token in unclosed)
        free = len(later) - closing - opening
        return "OPEN" if spare >= free and not _only_closes(tokens, i) else "CLOSE"
    return "MID" if inner in ("{", "⦃") and bar == "|" and len(later) % 2 == 0 else "OPEN"


def _only_closes(tokens: list[Token], i: int) -> bool:
    after = next((token for token in tokens[i : i + 100] if token.kind != "BAR"), END_TOKEN)
    return after.kind not in (*_STARTS_OPERAND, "CALL") and not _only_opens(tokens, i)


def _only_opens(tokens: list[Token], i: int) -> bool:
    while i >= 0 and tokens[i].kind == "BAR":
        i -= 1
    return i < 0 or tokens[i].kind not in _ENDS_OPERAND


def _opens_inner_product(tokens: list[Token], i: int, output: list[Token]) -> bool:
    """Return True for the < of <g, d>: one comma, then >, with no relation between."""
    level = commas = 0
    for j in range(i + 1, min(len(tokens), i + 200)):
        token = tokens[j]
        level += (token.kind == "OPEN") - (token.kind == "CLOSE")
        commas += token.kind == "COMMA" and level == 0
        if level < 0 or token.kind in ("REL", "AND", "OR", "ARROW"):
            after = tokens[j + 1] if j + 1 < len(tokens) else END_TOKEN
            alone = not output or output[-1].kind not in _ENDS_OPERAND
            closed = alone or after.kind in ("END", "REL", "TIMES", "CLOSE")
            is_tightly_spaced = (
                tokens[i].is_spaced and not tokens[i + 1].is_spaced and not token.is_spaced
            )
            vectors = "NUMBER" not in (tokens[i + 1].kind, tokens[j - 1].kind)
            closed = closed or (vectors and after.kind == "SIGN")
            return token.value == ">" and commas == 1 and (closed or is_tightly_spaced)
    return False


def make_nesting_error(position: int | None = None) -> ParseError:
    return ParseError(
        N_("This is nested more than {limit} levels deep."), position, limit=MAX_NESTING
    )
