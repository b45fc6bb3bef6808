"""Split rows into formulas and prose.

One rule decides: a run of letters is mathematics if it is a name, or if it spells a product of
symbols and touches an operator. Every other word, and every Chinese character, is prose.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.layout import ASIDE_CLOSE, ASIDE_OPEN, GAP, Row
from descent_grader.formulas.parsing.aliases import FUNCTIONS, GREEK, MODULES, NAMES, SYMBOLS


class Kind(Enum):
    FORMULA = auto()
    PROSE = auto()
    """Words and punctuation."""
    ARROW = auto()


class Segment(NamedTuple):
    kind: Kind
    text: str
    line_number: int
    row_index: int
    is_aside: bool
    """Whether it stands in a bracketed remark or a comment."""


@dataclass
class _Token:
    category: str
    text: str
    space: str
    """The white space before it."""


def match_spellings(*kinds: str) -> str:
    """Return a pattern for the lexer's spellings of `kinds`, except those that are words."""
    spellings = [
        s for s, (kind, *_value) in SYMBOLS.items() if kind in kinds and not s[0].isalpha()
    ]
    return "|".join(
        re.escape(spelling) + ("(?![A-Za-z])" if spelling[-1].isalpha() else "")
        for spelling in sorted(spellings, key=len, reverse=True)
    )


_SIZED = r"(?:\\(?:left|right|[bB]igg?[lr]?)\s*)?"
_TOKEN = re.compile(
    rf"""(?P<space>\s*)(?:
    (?P<operand>\\begin\{{(?P<name>\w+)\}}.*?\\end\{{(?P=name)\}}|(?:(?:{"|".join(MODULES.split())})\.)+\w+
        |(?<=[\w)\]])\.(?:T|dot|sum|mean|shape|size)\b|\.{{2,}}|[…⋯]+|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|(?<!\w)\.\d+)
    |(?P<prose>(?:[A-Za-z]\.){{2,}}(?:[A-Za-z]\b)?|(?:i\.e|e\.g)\b|[A-Za-z]+['’](?:s|t|re|ll|ve)\b(?![\^_])
        |\\(?:therefore|because|forall|qed\w*|(?:black)?square|Box|checkmark|approx|(?:Long)?[Ll]eftarrow|impliedby)\b
        |[∴∵]|<==(?!>)|<--?(?=\s)|--+(?=\s)|——)
    |(?P<arrow>-->|{match_spellings("ARROW")})
    |(?P<relation>{match_spellings("REL")})
    |(?P<operator>{match_spellings("SIGN", "TIMES", "AND", "OR", "SETOP")})
    |(?P<script>[_^])
    |(?P<open>{_SIZED}(?:[(\[{{【⟨〈⌈⌊{ASIDE_OPEN}]|\\\{{|\\l(?:angle|ceil|floor|brace)))
    |(?P<close>{_SIZED}(?:[)\]}}】⟩〉⌉⌋{ASIDE_CLOSE}]|\\\}}|\\r(?:angle|ceil|floor|brace))|\\right\.)
    |(?P<word>[A-Za-z]+)
    |(?P<punctuation>[,;:.?。、"“”]|(?<![\w)])!|(?<=[a-z]{{2}})!)
    |(?P<other>\\[A-Za-z]+|\\?.))""",
    re.VERBOSE | re.DOTALL,
)
_ENTRY = "[^<>=,:\u4e00-\u9fff]+"
# The angle brackets of <g, d>, told from `0 < eta, L > 0` by a missing operand on either side.
_INNER_PRODUCT = re.compile(
    rf"(?:(?:^|(?<=[-+=(\[/*·,:≤≥⇒⟹∴]))\s*<(?![=-]>?\s)({_ENTRY}),({_ENTRY})>"
    rf"|<(?![=\s])({_ENTRY}),({_ENTRY})(?<!\s)>(?=\s*(?:$|[+=)\]/,.≤≥<]|[-−>]\s|>=|>\d|\s[a-z(\[]|\t)))"
)
_FONT_LABEL = re.compile(r"(?<![_^{])\\(?:mathrm|operatorname)\{([A-Za-z]{3,})\}(?=\s*[=<>≤≥])")
_EQUATION_LABEL = re.compile(r"[(\[](?:\d|[*∗]+|[ivx]{1,3}|[†★a-dA-C]|I{1,3})[)\]]")
_PREFIX_FUNCTIONS = frozenset(
    "ln log lg exp sqrt sin cos tan tanh sum prod max min abs grad nabla partial lim".split()  # noqa: SIM905
)
_AFTER_IDENTITY = (connectives.FUNCTION_WORDS - {"am", "do", "go"}) | {"has", "with", "where"}
"""The words before which I is the identity matrix, and not the pronoun."""
_OPERAND_END = ("operand", "close")
_OPERAND_START = ("operand", "open", "word")


def split_segments(rows: list[Row], names: frozenset[str]) -> list[Segment]:
    """Return the segments of `rows` in order. `names` are the question's symbols."""
    text = "\n".join(row.text for row in rows)
    # A word that is given a value and then calculated with, such as Sxx, is a name too.
    assigned = set(re.findall(r"(?<![\w\\])([A-Za-z]{3,8}) *:?=(?!>)", text))
    names |= {
        word
        for word in assigned - connectives.FUNCTION_WORDS - {"LHS", "RHS"}
        if re.search(rf"(?:[+*/\dμ]|mu| -) *{word}\b|\b{word} *(?:[+*/^]|- )", text)
    }
    names |= frozenset(re.findall(r"(?<![\w\\])(a)(?= ?[+=*/^]| - )", text))  # not the article
    letters = frozenset(re.findall(r"(?<![A-Za-z\\'])[A-Za-z](?![A-Za-z'.])", text)) - {"I"}
    segments = []
    for row_index, row in enumerate(rows):
        tokens = _scan_tokens(row.text)
        _classify_words(tokens, names, letters)
        segments += [
            Segment(kind, content, row.line_number, row_index, is_aside)
            for kind, content, is_aside in _group_tokens(tokens, depth=0)
        ]
    return segments


def _scan_tokens(text: str) -> list[_Token]:
    text = _FONT_LABEL.sub(r" \1 ", text)
    text = _INNER_PRODUCT.sub(
        lambda match: f" ⟨{match[1] or match[3]},{match[2] or match[4]}⟩", text
    )
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(text.rstrip()):
        category, content = str(match.lastgroup), match[0].lstrip()
        if category == "other":
            category = "operand" if _is_math_character(content) else "prose"
        elif content in ("*", "∗") and tokens and tokens[-1].category == "script":
            category = "operand"
        tokens.append(_Token(category, content, match["space"]))
    return tokens


def _is_math_character(text: str) -> bool:
    if text.startswith("\\") or text in GREEK:
        return True
    if text in SYMBOLS:
        return not "\u4e00" <= text <= "\u9fff"
    # As prose, an unknown mark would cut its formula in two, and each half would be judged.
    if text in "∘⊗⊕⊤‡" or unicodedata.category(text) in ("Sk", "Lm", "Mn"):
        return text not in "\ufe0e\ufe0f"  # These only select the style of an emoji.
    # Superscripts, subscripts, fractions, accents and the mathematical alphabets.
    return bool(
        re.match(
            "[²³¹¼-¾⅐-⅞\u02b0-\u036f\u1d2c-\u1dbf\u2070-\u209fⱼȳŷŝāâℓℎ\U0001d400-\U0001d7ff]", text
        )
    )


def _classify_words(tokens: list[_Token], names: frozenset[str], letters: frozenset[str]) -> None:
    """Change the category of each word to "operand" or "prose"."""
    edge = _Token("edge", "", " ")
    padded = [edge, *tokens, edge, edge]
    script_depth = 0
    undecided = []
    for before, token, after in zip(padded, tokens, padded[2:], strict=False):
        if token.category == "open" and (script_depth or before.category == "script"):
            script_depth += 1
        elif token.category == "close" and script_depth:
            script_depth -= 1
        elif token.category == "word":
            in_font = before.text == "{" and after.text == "}"
            if script_depth or before.category == "script" or in_font:
                token.category = "operand"
            elif token.text in ("a", "A", "I", "in") or token.text in _PREFIX_FUNCTIONS:
                undecided.append((before, token, after))
            else:
                is_math = _is_math_word(before, token, after, names, letters)
                token.category = "operand" if is_math else "prose"
    for before, token, after in reversed(undecided):
        token.category = "operand" if _is_math_in_context(before, token, after, names) else "prose"
    for before, token, after in zip(padded, tokens, padded[2:], strict=False):
        if token.text in "-–—" and _is_dash(before, token, after):
            token.category = "prose"
            if not token.space and not after.space and len(before.text) == 1:
                before.category = "prose"  # k-th, L-smooth
        elif token.text.isdigit() and connectives.NUMBERED_NOUN.search(
            _get_prose_before(padded, token)
        ):
            token.category = "prose"


def _get_prose_before(tokens: list[_Token], token: _Token) -> str:
    index = next(index for index, each in enumerate(tokens) if each is token)
    return "".join(each.space + each.text for each in tokens[max(0, index - 2) : index])


def _is_dash(before: _Token, token: _Token, after: _Token) -> bool:
    return after.category == "prose" or (
        before.category == "prose"
        and (token.text != "-" or before.text.isascii())
        and bool(token.space) == bool(after.space)
        and (token.text == "—" or not token.space)
    )


def _is_math_word(
    before: _Token, token: _Token, after: _Token, names: frozenset[str], letters: frozenset[str]
) -> bool:
    word = token.text
    if len(word) == 1 or word in names or word in NAMES:
        return True
    is_attached = (not after.space and (after.category == "script" or after.text in "²³ᵀᵢⱼₖ")) or (
        not token.space and before.category == "operand"
    )
    if word.lower() in connectives.FUNCTION_WORDS and not (
        word[1:].isupper() and len(word) == 2 and is_attached
    ):
        return is_attached or (
            before.category in ("operator", "relation")
            and set(word) <= names
            and before.text != "-"
        )
    if word[1:] != word[1:].lower() and not word.isupper() and _spells_product(word, names, False):
        return True  # No English word is spelled like csD.
    if word == "tr" and {"t", "r"} <= names:
        return True
    if word in FUNCTIONS or word in SYMBOLS:
        return not after.space and (
            after.category in ("open", "script") or after.text[:1].isdigit()
        )
    touches_operator = is_attached or any(
        neighbor.category in ("operator", "relation") or neighbor.text in ("|", "‖")
        for neighbor in (before, after)
    )
    if len(word) == 2 or (is_attached and len(word) <= 4):
        return True
    if not after.space and after.text == "/" and word[0] == "d":
        return True
    if _spells_product(word, names, needs_long_name=True):
        return True
    in_brackets = (
        before.category == "open" and after.category != "word"
    ) or after.category == "close"
    return (
        touches_operator or (in_brackets and len(word) == 3 and not word.islower())
    ) and _spells_product(word, names | letters | set("dijk"), needs_long_name=False)


@lru_cache(maxsize=1024)
def _spells_product(word: str, names: frozenset[str], needs_long_name: bool) -> bool:
    """Return True if `word` is a concatenation of `names`, accents and function names."""
    long_names = {name for name in names if len(name) > 1 and name.isalpha()}
    long_names |= {alias for alias, name in NAMES.items() if name in names}
    long_names |= {"ln", "log", "exp", "sqrt", "sum", "Delta"}
    symbols = "|".join(sorted(long_names | {n for n in names if len(n) == 1 and n.isalpha()}))
    if len(word) > 20 or not re.fullmatch(rf"(?:(?:{symbols})(?:bar|hat|star|tilde)?)+", word):
        return False
    return not needs_long_name or (
        word not in ("sums", "logs")
        and any(name in word for name in (*long_names, "bar", "hat", "star"))
        and word not in ("that", "chat")
    )


def _is_math_in_context(
    before: _Token, token: _Token, after: _Token, names: frozenset[str]
) -> bool:
    """Decide a word that is both English and mathematics, such as "a", "in" or "sum"."""
    if token.text == "in":
        is_set = after.category == "open" or after.text in (
            "R",
            "Z",
            "N",
            "ℝ",
            "ℤ",
            "ℕ",
            "\\mathbb",
        )
        return before.category in _OPERAND_END and is_set
    if len(token.text) == 1:
        if not after.space and after.category == "operand":
            return True
        follows_math = before.category in ("operator", "relation", "operand", "close")
        if after.category == "prose" and after.text.isascii():
            if token.text == "I" and token.space and after.text.isalpha():
                return before.category != "close" and follows_math and after.text in _AFTER_IDENTITY
            is_factor = not token.space or after.text in connectives.FUNCTION_WORDS
            return follows_math and (
                token.text in names or before.category != "operand" or is_factor
            )
        return token.text in names or before.category != "prose" or not after.text.isalnum()
    if not after.space and after.category in ("open", "script", "operand"):
        return True
    return (
        after.category in _OPERAND_START
        and before.text.lower() not in connectives.DETERMINERS - {"a"}
    )


def _group_tokens(tokens: list[_Token], depth: int) -> Iterator[tuple[Kind, str, bool]]:
    """Yield the kind and the text of each segment, and whether it is an aside."""
    formula: list[_Token] = []
    asides: list[tuple[Kind, str, bool]] = []

    def flush() -> Iterator[tuple[Kind, str, bool]]:
        if formula:
            yield Kind.FORMULA, _join_tokens(formula), depth > 0
        yield from asides
        formula.clear()
        asides.clear()

    index = 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        if token.category == "open":
            end = _find_group_end(tokens, index)
            if depth < 3 and _is_aside(tokens, index, end, formula):
                inner = tokens[index + 1 : end - (tokens[end - 1].category == "close")]
                asides += [
                    (Kind.PROSE, "(", True),
                    *_group_tokens(inner, depth + 1),
                    (Kind.PROSE, ")", True),
                ]
                neighbors = [*formula[-1:], *tokens[end : end + 1]]
                is_inside = any(each.category in ("operator", "relation") for each in neighbors)
                if not (formula and is_inside and end < len(tokens)):
                    yield from flush()
                index = end
                continue
        if token.category in ("prose", "punctuation", "arrow"):
            yield from flush()
            if token.category == "arrow":
                yield Kind.ARROW, SYMBOLS.get(token.text, ("", "=>"))[1], depth > 0
            else:
                while end < len(tokens) and tokens[end].category in ("prose", "punctuation"):
                    end += 1
                yield Kind.PROSE, _join_tokens(tokens[index:end]), depth > 0
        else:
            if formula and GAP in token.space and _starts_new_formula(formula[-1], tokens[index:]):
                yield from flush()
            formula += tokens[index:end]
        index = end
    yield from flush()


def _join_tokens(tokens: list[_Token]) -> str:
    return "".join(" " * bool(token.space) + token.text for token in tokens).strip()


def _find_group_end(tokens: list[_Token], start: int) -> int:
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index].category == "open") - (tokens[index].category == "close")
        if not depth:
            return index + 1
    return len(tokens)


def _starts_new_formula(previous: _Token, rest: list[_Token]) -> bool:
    """Return True if a wide gap between `previous` and `rest` separates two formulas."""
    if previous.category not in _OPERAND_END or rest[0].category == "relation":
        return False
    return rest[0].text not in "+-−" or len(rest) < 3 or not rest[1].space


def _is_aside(tokens: list[_Token], start: int, end: int, formula: list[_Token]) -> bool:
    """Return True if the brackets of `tokens[start:end]` hold a remark and not an operand."""
    opening, inner = tokens[start], tokens[start + 1 : end - 1]
    if opening.text == ASIDE_OPEN or re.fullmatch(r"[.…⋯· ]+|\\[cl]?dots", _join_tokens(inner)):
        return True
    if opening.text[-1] not in "([【" or (formula and formula[-1].category == "script"):
        return False
    if not opening.space and any(each.text == "range" for each in inner):
        return False  # a Python generator
    if any(t.category == "prose" and t.text not in ("and", "or", "且", "或") for t in inner):
        return True
    after = tokens[end] if end < len(tokens) else _Token("edge", "", " ")
    follows_operand = bool(formula) and formula[-1].category in _OPERAND_END
    if _EQUATION_LABEL.fullmatch(_join_tokens(tokens[start:end])):
        if formula:
            return (
                follows_operand
                and bool(opening.space)
                and after.category in ("edge", "punctuation")
            )
        return after.category not in ("operator", "script") and (
            bool(after.space) or after.category != "operand"
        )
    depth = 0
    has_relation = bool(inner) and inner[0].text in ("×", "÷", "/", "*", "·")
    for token in inner:
        depth += (token.category == "open") - (token.category == "close")
        has_relation |= not depth and token.category in ("relation", "arrow")
    before = tokens[start - 1].text if start else ""
    is_logical_operand = not {before, after.text}.isdisjoint(("and", "or", "且", "或", "not"))
    if not has_relation or is_logical_operand or (formula and not follows_operand):
        return False
    return follows_operand or (
        after.category != "operator" and (not start or tokens[start - 1].category != "arrow")
    )
