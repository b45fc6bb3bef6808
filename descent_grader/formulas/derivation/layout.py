r"""Remove LaTeX and Markdown layout from a derivation, and join the rows of a wrapped formula."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing.preprocessing import MAX_CHARACTERS, MAX_LINES, convert_to_text

ASIDE_OPEN, ASIDE_CLOSE = "⟪", "⟫"
r"""Enclose a comment or a `\tag`."""
GAP = "\t"
"""Replaces white space that is wide enough to separate two formulas."""

_MATRIX = re.compile(r"\\begin\{(\w?matrix|array|cases)\}.{0,2000}?\\end\{\1\}", re.DOTALL)
_ENVIRONMENT = re.compile(
    r"\\(?:begin|end)\{(?!\w?matrix|array|cases|smallmatrix)\w+\*?\}(?:\{\d\})?"
)
_ACCENTS = ("\u0302", "\u0303", "\u0304")
_SYSTEM = re.compile(r"(=\s*)?\\begin\{cases\}(.{1,600}?)\\end\{cases\}", re.DOTALL)
_ROW_BREAK = re.compile(
    r"\\\\(?![A-Za-z]{2})(?:\[[\d.]+\w\w\])?|\\newline|\\\s*$|\\ *(?=&)|\\par\b"
)
_COMMENT = re.compile(r"(?<!\\)#|(?:^|\s)(?:%|//)(?=\s)")
_DISPLAY = re.compile(r"\$\$|\\[\[\]]|\\q?quad\b|\\hfill|\\item\b|\u3000| {3,}")
_INLINE = re.compile(r"\$|\\[()]|`|\\(?:nonumber|notag|displaystyle|noindent)\b")
_BOLD = re.compile(r"(?<![\w)\]}|])\*\*(?=\S)([^*]{1,200})(?<=\S)\*\*(?![\d(])")
_LABEL = re.compile(r"\s*(?:(?:\d{1,2}|[a-c]|i{1,3})\)|\d{1,2}[.、](?!\d)|[①-⑳•▪]|\*(?= ))\s*")
_LEADER = re.compile(
    r"(?<=[^-+−,=<>≤≥\s.…⋯])\s*(?:[…⋯]+|\.{3,})\s*(?=[①-⑳\u4e00-\u9fff]|\([\d*]\)$)"
)
"""The dots that lead to a label or a reason."""
_REFERENCE = r"(?:[①-⑳]|(?<![\w)])\((?:[1-9]|[*∗]+)\))"
_LABELED_ROW = re.compile(
    r"[①-⑳]|^\s*[(（]1[)）] | [(（](?:1|[*∗])[)）][\s.,。]|\\tag", re.MULTILINE
)
_LABEL_ARITHMETIC = re.compile(
    rf"(?:[^\s=<>≤≥:,]{{1,6}}[×·*] ?)?{_REFERENCE}"
    rf"(?:(?:[×·*]\w{{1,6}})? ?[-+−] ?(?:[^\s=<>≤≥:,]{{1,6}} ?[×·*] ?)?{_REFERENCE})+"
)
_DANGLING = re.compile(r"(?:[-+−=<≤≥/·×]|[<>]=|\\(?:cdot|times|[lg]eq?)|(?<=\s)[*>])\s*$")
_CONTINUATION = re.compile(r"\s*(?:[+·×/]|\\(?:cdot|times)\b|[-−](?![^=<>≤≥]*(?:[=<>≤≥]|\\[lg]e)))")
_VERBAL_LIMITS = re.compile(
    r"(\bsum|[Σ∑])(?:_? ?[({\[]| from )([ijk] ?= ?\d) ?(?:\.\.+|,|to|到)"
    r" ?(\w(?: ?- ?1)?)(?:[)}\]]| of\b)"
)
_ANNOTATION = re.compile(r"[^=<>≤≥]*(?:[:⇒⇔→]|<?=>|->)")
"""An operation that is named before the statement it gives, as in `/ L: 0 < eta < 2/L`."""
_LEADING_WORD = re.compile(r"\s*[-+]\s+(?:[A-Z][a-z]{2,}\b|[\u4e00-\u9fff])")


class Row(NamedTuple):
    line_number: int
    """Counted from 1 at the first line that is not blank."""
    text: str


def convert_derivation(derivation: object) -> str:
    """Return the text of `derivation`. The items of a list are its lines."""
    if isinstance(derivation, list | tuple) and len(derivation) <= 1000:
        return "\n".join(map(convert_to_text, derivation))
    # Unless Python has consumed the backslashes of LaTeX, a line that starts with u is no \nu.
    if isinstance(derivation, str) and (
        re.search(r"\\[abfnrtv][a-z]", derivation) or not re.search(r"[\\\a\b\f\v\t]", derivation)
    ):
        return derivation
    return convert_to_text(derivation)


def number_lines(text: str) -> list[Row]:
    """Return the lines of `text` that are not blank, unchanged."""
    lines = text.strip().splitlines()
    rows = [Row(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if len(rows) > MAX_LINES:
        raise ParseError(N_("This has more than {limit} lines."), limit=MAX_LINES)
    if any(len(row.text) > MAX_CHARACTERS for row in rows):
        raise ParseError(N_("A line may have at most {limit} characters."), limit=MAX_CHARACTERS)
    return rows


def split_rows(text: str) -> list[Row]:
    """Return the rows of `text` without layout. One line can hold several LaTeX rows."""
    matrices: list[str] = []

    def hide_matrix(match: re.Match[str]) -> str:
        # A private-use character protects the matrix's own & and \\ from the rules below.
        matrices.append(match[0].replace("\n", " "))
        return chr(0xE000 + len(matrices) - 1) + "\n" * match[0].count("\n")

    text = re.sub(f"[\ue000-\uf8ff{ASIDE_OPEN}{ASIDE_CLOSE}]", " ", text)
    text = _MATRIX.sub(hide_matrix, _SYSTEM.sub(_unwrap_system, text))
    is_aligned = bool(_ENVIRONMENT.search(text))
    has_labels = bool(_LABELED_ROW.search(text))
    restore = {0xE000 + index: matrix for index, matrix in enumerate(matrices)}
    rows = [
        Row(line_number, stripped.translate(restore))
        for line_number, line in number_lines(text)
        for part in _ROW_BREAK.split(line)
        if (stripped := _strip_layout(part, is_aligned, has_labels))
    ]
    return _join_wrapped_rows(rows)


def _unwrap_system(match: re.Match[str]) -> str:
    """Return a braced system of conditions as one conjunction. A piecewise value stays."""
    if match[1]:
        return match[0]
    return " " + _ROW_BREAK.sub(" and ", match[2].replace("&", GAP)) + " "


def _strip_layout(text: str, is_aligned: bool, has_labels: bool) -> str:
    text = _DISPLAY.sub(GAP, _ENVIRONMENT.sub(" ", text))
    text = "".join(map(_normalize_character, text))
    text = _BOLD.sub(r"\1", text)
    text = re.sub(r"(?<=[A-Za-z0-9])\$(?=[A-Za-z])", " ", text)
    text = _INLINE.sub("", text)
    if comment := _COMMENT.search(text):
        text = f"{text[: comment.start()]} {ASIDE_OPEN}{text[comment.end() :]}{ASIDE_CLOSE}"
    for pattern, argument_count, rewrite in _COMMANDS:
        text = _rewrite_command(text, pattern, argument_count, rewrite)
    text = re.sub(r"(?<!\\)&&", GAP, text) if is_aligned else text
    text = re.sub(r"(?<!\\)&" if is_aligned else r"^\s*&|&(?=\s*[=<>≤≥⇔⇒\\])", " ", text)
    text = re.sub(r"\\[,;:! ]|~(?!\()", " ", text)
    text = _VERBAL_LIMITS.sub(r"\1_(\2)^(\3) ", text)
    text = text.replace("″", "''").replace("‴", "'''")
    text = re.sub(r"=:|≜|≔|\\triangleq", "=", text)
    text = re.sub(r"^\s*(?:\.{2,}|[…⋯]+|\\[cl]?dots)\s*(?=[=<>≤≥]|\\[lg]e)", "", text)
    text = _LEADER.sub(GAP, text)
    text = _LABEL_ARITHMETIC.sub(" these lines ", text) if has_labels else text
    if label := _LABEL.match(text):
        text = text[label.end() :]
    return text.strip()


def _normalize_character(character: str) -> str:
    if "\uff01" <= character <= "\uff5e":
        return unicodedata.normalize("NFKC", character)
    if character.isalpha() and unicodedata.normalize("NFD", character)[1:] in _ACCENTS:
        return unicodedata.normalize("NFD", character)
    return (
        " " if character > "\x7f" and unicodedata.category(character) in ("Cf", "Zs") else character
    )


def _unwrap_text(content: str) -> str:
    # A lone letter is a symbol in another font. Anything else is left to the prose rule.
    return content if re.fullmatch("[A-Za-z]", content) else f" {content} "


_COMMANDS: list[tuple[re.Pattern[str], int, Callable[..., str]]] = [
    (re.compile(r"\\(?:label|[hv]space\*?|[hv]?phantom|color|eqref|ref)"), 1, lambda _text: " "),
    (re.compile(r"\\tag\*?"), 1, lambda text: f" {ASIDE_OPEN}{text}{ASIDE_CLOSE} "),
    (re.compile(r"\\(?:overset|stackrel|underset|textcolor)"), 2, lambda _note, text: f" {text} "),
    (re.compile(r"\\xrightarrow|\\xRightarrow"), 1, lambda _note: " => "),
    (re.compile(r"\\(?:boxed|fbox|underline|[bx]?cancel)"), 1, lambda text: f" {text} "),
    (re.compile(r"\\(?:under|over)brace"), 2, lambda text, _note: f"({text})"),
    (
        re.compile(r"(?<![_^])(?<![_^]\{)\\(?:text(?:rm|bf|it)?|mbox|emph|intertext)"),
        1,
        _unwrap_text,
    ),
]


def _rewrite_command(
    text: str, pattern: re.Pattern[str], argument_count: int, rewrite: Callable[..., str]
) -> str:
    """Replace each match of `pattern` and its braced arguments by `rewrite(*arguments)`."""
    for match in list(pattern.finditer(text))[::-1]:
        arguments, end = list[str](), match.end()
        while len(arguments) < argument_count and (argument := _read_argument(text, end)):
            arguments.append(argument[0])
            end = argument[1]
        if len(arguments) == argument_count:
            text = text[: match.start()] + rewrite(*arguments) + text[end:]
    return text


def _read_argument(text: str, start: int) -> tuple[str, int] | None:
    """Return the content and the end of the braced group at `start`."""
    if not (opening := re.compile(r"\s*[_^]?\{").match(text, start)):
        return None
    depth = 1
    for brace in re.compile(r"(?<!\\)[{}]").finditer(text, opening.end()):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[opening.end() : brace.start()], brace.end()
    return None


def _join_wrapped_rows(rows: list[Row]) -> list[Row]:
    """Join each row that continues a formula to the row before it, and remove dash bullets."""
    has_bullets = (
        sum(row.text.startswith("- ") and not _CONTINUATION.match(row.text) for row in rows) > 1
    )
    joined: list[Row] = []
    for row in rows:
        previous = joined[-1].text if joined else ""
        follows_prose = previous.endswith((":", "。")) or not previous
        if row.text.startswith("- ") and (
            _LEADING_WORD.match(row.text)
            or (
                not _CONTINUATION.match(row.text)
                and (has_bullets or follows_prose)
                and not row.text[2].isdigit()
            )
        ):
            joined.append(row._replace(text=row.text[2:]))
        elif not follows_prose and (
            _DANGLING.search(previous[-12:])
            or (_CONTINUATION.match(row.text) and not _ANNOTATION.match(row.text))
            or _count_open_brackets(previous) == -_count_open_brackets(row.text) > 0
        ):
            if _DANGLING.search(previous[-12:]) and previous[-1] == row.text[0]:
                previous = previous[:-1]  # The operator is repeated after the line break.
            if previous.endswith("=") and not _CONTINUATION.match(row.text):
                # The right-hand side keeps its own line number.
                sign = re.findall(r"[<>:]?=$", previous[-2:])[0]
                joined[-1] = joined[-1]._replace(text=previous.removesuffix(sign).strip())
                joined.append(row._replace(text=f"{sign} {row.text}"))
            else:
                joined[-1] = joined[-1]._replace(text=f"{previous} {row.text}")
        else:
            joined.append(row)
    return [row for row in joined if row.text]


def _count_open_brackets(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
