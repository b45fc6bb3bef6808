"""Split one line of text, in any accepted notation, into tokens."""

import re
import unicodedata
from typing import NamedTuple

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError, make_notation_error
from descent_grader.formulas.parsing import aliases
from descent_grader.formulas.parsing.aliases import ACCENTS, FUNCTIONS, GREEK, NAMES, SYMBOLS
from descent_grader.verdict import format_code_span


class Token(NamedTuple):
    kind: str
    value: str
    position: int
    is_spaced: bool = False
    """Whether a space comes before it."""


END_TOKEN = Token("END", "", 0)


class DeclaredNames(NamedTuple):
    """The names that the question uses. They determine how a word such as `etaL` is split."""

    names: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    is_complete: bool = False
    """Whether these are all of the question's names, so that any other is unknown."""


_SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵏᵀᵗᵐᵖˣʲᴺᵃᵇ", "0123456789+-()nikTtmpxjNab", strict=True))
_SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₘₙₚₜₐₓ", "0123456789+-=ijkmnptax", strict=True))
_SIGNS = sorted(
    (s for s in SYMBOLS if not s.isascii() or not s[-1].isalpha()), key=len, reverse=True
)
_LETTER = "A-Za-z" + "".join(GREEK)
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<module>(?:(?:{"|".join(aliases.MODULES.split())})\.)+(?=[A-Za-z]))
    |(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<quantifier>for[ ](?:all|every|any|each)\b)
    |(?P<word>matrix_power|log1p|expm1|lambda_(?![\w{{(\\])|[{_LETTER}]+)
    |(?P<environment>\\(?:begin|end)\{{(?:\w?matrix|smallmatrix|array|cases)\}}(?:\{{[lcr]+\}})?)
    |(?P<font>\\(?:{"|".join(aliases.FONTS.split())})\*?\s*\{{[^{{}}]*\}})
    |(?P<blackboard>\\mathbb\s*(?:\{{\s*[RZNE]\s*\}}|[RZNE]))
    |(?P<dots>\.\.\.|[…⋯]|\\[cl]?dots)
    |(?P<command>\\[A-Za-z]+)
    |(?P<positive>(?<=[RZNℝℤℕ}}])(?:[_^](?:\+|\{{\+\}}|\{{>\s*0\}})|[⁺₊])(?![\w(])
        |(?<=[)\]])(?:_\+|_\{{\+\}}|₊))
    |(?P<sign>{"|".join(map(re.escape, _SIGNS))})
    |(?P<escape>\\[\\,;:!()\[\]]?)
    |(?P<shape>\.shape\[[01]\]|\.size)
    |(?P<method>\.[A-Za-z]+)
    |(?P<raised>[{"".join(_SUPERSCRIPTS)}]+)|(?P<lowered>[{"".join(_SUBSCRIPTS)}]+)
    |(?P<fraction>[¼-¾⅐-⅞])|(?P<accent>[\u0302-\u0305])|(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_UNNORMALIZED = {*_SUPERSCRIPTS, *_SUBSCRIPTS, *SYMBOLS, *GREEK, *"¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
_ACCENTED = {"ȳ": "y\u0304", "ŷ": "y\u0302", "ŝ": "s\u0302", "ā": "a\u0304", "â": "a\u0302"}
_SUFFIXES = ("bar", "hat", "star", "tilde")


def _normalize_character(character: str) -> str:
    """Map a full-width or styled character to one ordinary character."""
    if character in _UNNORMALIZED or character.isascii():
        return character
    if unicodedata.category(character) == "Cf":
        return " "
    folded = unicodedata.normalize("NFKC", character)
    return folded if len(folded) == 1 else character


class _Scanner:
    def __init__(self, declared_names: DeclaredNames) -> None:
        self.known = declared_names.names | declared_names.functions
        self.tokens: list[Token] = []
        self.is_spaced = False
        self.side = ""  # set by \left and \right for the bracket that follows
        self.matrices: list[str] = []

    def add_token(self, kind: str, value: str, position: int) -> None:
        if (
            kind in ("COMMA", "MID")
            and self.tokens
            and self.tokens[-1].kind == "COMMA"
            and (self.matrices or kind == "MID")
        ):  # "1, & if x > 0" has one separator
            return
        if kind == "SEMI" and self.matrices and self.tokens[-1].kind == "COMMA":
            self.tokens.pop()
        if self.side and kind == "BAR":
            kind = self.side
        elif self.side and value in "{}":  # a Python string has halved \\{
            value = "⦃" if value == "{" else "⦄"
        self.tokens.append(Token(kind, value, position, self.is_spaced))
        self.is_spaced, self.side = False, ""

    def scan_text(self, text: str, offset: int = 0) -> None:
        for match in _TOKEN.finditer(text):
            group, piece, position = match.lastgroup, match[0], offset + match.start()
            if group == "space":
                self.is_spaced = True
            elif group == "word":
                self.scan_word(piece, position, text[match.end() : match.end() + 1])
            elif group == "sign":
                self.scan_sign(piece, position)
            elif group == "number":
                self.add_token("NUMBER", piece, position)
            elif group in ("command", "escape"):
                self.scan_command(piece, position)
            elif group != "module":
                self.scan_special(str(group), piece, position)

    def scan_sign(self, piece: str, position: int) -> None:
        if piece == "&" and self.matrices:
            self.add_token("COMMA", ",", position)
        elif piece == "+-" and self.tokens and self.tokens[-1].kind in ("NAME", "NUMBER", "CLOSE"):
            self.add_token("SIGN", "-", position)
        else:
            self.add_token(*SYMBOLS[piece], position)

    def scan_special(self, group: str, piece: str, position: int) -> None:
        if group == "environment":
            self.scan_environment(piece, position)
        elif group == "font":
            inside = piece.index("{") + 1
            if self.tokens and self.tokens[-1].kind in ("SUB", "POWER", "ACCENT"):
                self.scan_text(piece[inside - 1 :], position + inside - 1)
            else:
                self.scan_text(piece[inside:-1], position + inside)
        elif group == "positive":
            self.add_token("SUB", "_", position)
            self.add_token("NAME", "+", position)
        elif group == "blackboard":
            self.add_token(*SYMBOLS["\\" + piece.rstrip("} ")[-1]], position)
        elif group == "dots":
            self.add_token("NAME", "…", position)
        elif group == "quantifier":
            self.add_token("FORALL", "∀", position)
        elif group == "shape":
            self.add_token("POST", "columns" if "1" in piece else "len", position)
        elif group == "method" and piece == ".T":
            self.add_token("POST", "T", position)
        elif group == "method" and piece[1:] in ("dot", "sum", "mean", "transpose"):
            self.add_token("METHOD", piece[1:], position)
        elif group in ("raised", "lowered"):
            table = _SUPERSCRIPTS if group == "raised" else _SUBSCRIPTS
            self.add_token("POWER" if group == "raised" else "SUB", "", position)
            self.scan_text("{" + "".join(table[c] for c in piece) + "}", position)
        elif group == "fraction":
            self.scan_text(f"({unicodedata.normalize('NFKC', piece)})", position)
        elif group == "accent" and self.tokens and self.tokens[-1].kind == "NAME":
            name = self.tokens.pop()
            self.tokens.append(name._replace(value=name.value + ACCENTS[piece]))
        elif piece in _ACCENTED:
            self.scan_text(_ACCENTED[piece], position)
        elif piece == "." and self.side:
            self.side = ""
        else:
            raise ParseError(
                N_("{text} has no meaning in a formula."), position, text=format_code_span(piece)
            )

    def scan_environment(self, piece: str, position: int) -> None:
        if piece.startswith("\\begin"):
            self.matrices.append(piece)
            if "{vmatrix}" in piece:
                self.add_token("FUNC", "det", position)
            self.add_token("OPEN", "⟦", position)
        else:
            if self.tokens and self.tokens[-1].kind == "SEMI":
                self.tokens.pop()
            self.matrices = self.matrices[:-1]
            self.add_token("CLOSE", "⟧", position)

    def scan_command(self, piece: str, position: int) -> None:
        word = piece[1:]
        if piece in SYMBOLS:
            self.add_token(*SYMBOLS[piece], position)
        elif piece in aliases.OPENERS or piece in aliases.CLOSERS:
            self.side = "OPEN" if piece in aliases.OPENERS else "CLOSE"
        elif piece in aliases.LAYOUT or word in aliases.FONTS.split():
            self.is_spaced = True
        elif word in ACCENTS:
            self.add_token("ACCENT", ACCENTS[word], position)
        elif word in NAMES or word in FUNCTIONS or word in aliases.UNSUPPORTED_WORDS:
            self.scan_word(word, position, "")
        elif self.matrices:  # \\ ends a row, and a Python string halves it
            if self.tokens[-1].kind not in ("SEMI", "COMMA", "OPEN"):
                self.add_token("SEMI", ";", position)
            self.scan_text(word.lstrip("\\"), position + 1)
        elif word in ("", "\\"):
            self.add_token("SLANT", "", position)
        else:
            self.split_command(piece, position)

    def split_command(self, piece: str, position: int) -> None:
        """Scan a command that is followed directly by a name, as in \\etaL."""
        for end in range(min(len(piece) - 1, 12), 2, -1):
            head, rest = piece[:end], piece[end:]
            if rest in self.known and (
                head[1:] in NAMES or head[1:] in FUNCTIONS or head in SYMBOLS
            ):
                self.scan_command(head, position)
                return self.scan_word(rest, position + end, "")
        raise ParseError(
            N_("The command {text} is not known here."), position, text=format_code_span(piece)
        )

    def scan_word(self, word: str, position: int, after: str) -> None:
        before = [token.value or token.kind for token in self.tokens[-2:]]
        if before[-1:] in (["_"], ["SUB"]) or before in (["_", "{"], ["SUB", "{"]):
            label = self.get_subscript(word, braced=before[-1] == "{", after=after)
            self.add_token("NAME", NAMES.get(label) or GREEK.get(label) or label, position)
            word, position = word[len(label) :], position + len(label)
        elif before == ["_", "("] and re.fullmatch("[ijkl]{2}", word):
            self.add_token("NAME", word, position)
            return
        elif word in aliases.UNSUPPORTED_WORDS and word not in self.known:
            raise make_notation_error(word, position)
        elif word == "int" and after == "_":
            word = "integral"
        elif before[-1:] == ["^"] and word[0] == "T" and word not in NAMES:
            self.add_token("NAME", "T", position)
            word, position = word[1:], position + 1
        pieces = self.split_word(word) if word else []
        if after == "^" and pieces == [word] and word.endswith("e") and word not in self.known:
            pieces = [
                *(self.find_segmentation(word[:-1], strict=True) or [word[:-1]]),
                "e",
            ]  # axe^x
            pieces = pieces if pieces[0] in self.known else [word]
        for piece in pieces:
            if piece in self.known:
                self.add_token("NAME", piece, position)
            elif self.is_entry(piece):
                self.scan_text(f"{piece[0]}_{piece[1]}", position)
            elif piece in SYMBOLS:
                self.add_token(*SYMBOLS[piece], position)
            elif piece in FUNCTIONS:
                self.add_token("FUNC", FUNCTIONS[piece], position)
            else:
                self.add_token("NAME", self.canonicalize_name(piece), position)
            position += len(piece)

    def is_entry(self, piece: str) -> bool:
        """Return True for xi and JN if the question has the arrays x and J."""
        if len(piece) != 2 or piece == "pi" or f"{piece[0]}_{piece[1]}" not in self.known:
            return piece[1:] == "N" and {f"{piece[0]}_i", "N"} <= self.known
        return piece[1] in "ij" or f"{piece[0]}_i" in self.known

    def get_subscript(self, word: str, braced: bool, after: str) -> str:
        """Return the prefix of `word` that is the subscript: `x_iy_i` has i, `J_new` has new."""
        owner = self.tokens[-3 if braced else -2] if len(self.tokens) > 1 + braced else None
        is_whole_word = owner is None or f"{owner.value}_{word}" in self.known or word in NAMES
        if braced or is_whole_word or re.fullmatch("[ijkl]{2}", word):
            return word
        if after == "_" or (word[0] in "ijk" and self.find_segmentation(word[1:], strict=True)):
            return word[0]
        return word

    def canonicalize_name(self, piece: str) -> str:
        for suffix in _SUFFIXES:
            if piece.endswith(suffix) and piece != suffix:
                return self.canonicalize_name(piece.removesuffix(suffix)) + suffix.replace(
                    "star", "*"
                )
        return GREEK.get(piece) or NAMES.get(piece, piece)

    def split_word(self, word: str) -> list[str]:
        if (
            word == "tr"
            and {"t", "r"} <= self.known
            and not any(x.endswith("_i") for x in self.known)
        ):
            return ["t", "r"]
        if word in self.known or word in NAMES or word in FUNCTIONS or word in SYMBOLS:
            return [word]
        if len(word) > 40 or self.is_entry(word):
            return [word]
        split = (
            self.find_segmentation(word, strict=True)
            or self.find_segmentation(word, strict=False)
            or [word]
        )
        letters = sum(len(piece) == 1 and piece.isascii() for piece in split)
        unknown = any(len(p) == 1 and p.isascii() and p not in self.known for p in split)
        # Three letters in a row are a word, such as gap, unless the question has all three.
        named = any(self.canonicalize_name(piece) in NAMES or piece in FUNCTIONS for piece in split)
        return [word] if unknown and (letters >= 3 and (not named or len(word) > 4)) else split

    def find_segmentation(self, word: str, strict: bool) -> list[str] | None:
        """Split `word` into the fewest known names, or also single letters unless `strict`."""
        best: list[list[str] | None] = [[]] + [None] * len(word)
        for end in range(1, len(word) + 1):
            for start in range(max(0, end - 14), end):
                head, piece = best[start], word[start:end]
                if head is None or ((now := best[end]) is not None and len(now) <= len(head) + 1):
                    continue
                name = self.canonicalize_name(piece)
                stem = name.removesuffix("*").removesuffix("bar").removesuffix("hat")
                usual = len(stem) == 1 or (stem in NAMES and stem not in ("xi", "nu", "∞"))
                function = piece in FUNCTIONS and piece not in ("tr", "lg", "cov", "Cov")
                if (
                    name in self.known
                    or self.is_entry(piece)
                    or function
                    or piece == "sum"
                    or (usual and not strict)
                ):
                    best[end] = [*head, piece]
        return best[-1]


def scan_tokens(text: str, declared_names: DeclaredNames) -> list[Token]:
    scanner = _Scanner(declared_names)
    scanner.scan_text(text if text.isascii() else "".join(map(_normalize_character, text)))
    return scanner.tokens
