"""Format judgements and errors as messages for the student."""

import re
from collections.abc import Iterable
from dataclasses import replace

from course_lib.language import _
from descent_grader.formulas.errors import (
    ParseError,
    ShapeError,
    UnsupportedNotationError,
)
from descent_grader.formulas.latex import format_name
from descent_grader.formulas.nodes import (
    Divide,
    Node,
    get_index_symbols,
)
from descent_grader.formulas.numeric.matrices import Array, Value, get_shape
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.aliases import NAMES
from descent_grader.formulas.tree import Tree, walk_tree
from descent_grader.formulas.value_formatting import format_assignments
from descent_grader.verdict import Verdict, format_code_span, is_reference_concealed


def report_parse_error(error: ParseError, text: str = "", line: int | None = None) -> Verdict:
    message = str(error)
    if error.position is not None and text:
        position = min(error.position, len(text) - 1)
        excerpt = f"{text[max(0, position - 30) : position]}▶{text[position : position + 20]}"
        template = _("At character {position}, {excerpt}: {problem}")
        message = template.format(
            position=position + 1, excerpt=format_code_span(excerpt), problem=message
        )
    if line is not None:
        message = _("Line {line}. {problem}").format(line=line, problem=message)
    if isinstance(error, UnsupportedNotationError):
        return Verdict("undecided", message)
    return Verdict("unreadable", message, line=line)


def describe_undecided() -> str:
    return _("The checker can neither confirm nor refute this. A simpler form may settle it.")


def describe_ambiguity() -> str:
    return _(
        "As it was read this is not right, but it may mean something else. Put brackets around "
        "each whole denominator, exponent and argument, as in `1/(2m)`."
    )


def describe_loose_denominator(strict: Tree, loose: Tree) -> str:
    """Return a hint if the strict and the loose parse have different denominators."""
    strict_denominators, loose_denominators = (
        [node.denominator for node in walk_tree(tree) if isinstance(node, Divide | ast.Divide)]
        for tree in (strict, loose)
    )
    if strict_denominators == loose_denominators:
        return ""
    return _("Put brackets around a whole denominator: `1/2m` is read as `(1/2) m`.")


def restore_spelling(verdict: Verdict, texts: Iterable[str]) -> Verdict:
    """Rename the counterexample's symbols as `texts` spell them: `eps` for epsilon."""
    if not verdict.counterexample:
        return verdict
    words = re.findall(r"(?<![\\A-Za-z])[A-Za-z]{3,}", " ".join(texts))
    spellings = {NAMES[word]: word for word in words if word in NAMES}
    values = {spellings.get(name, name): x for name, x in verdict.counterexample.items()}
    return replace(verdict, counterexample=values)


def prefix_values(values: dict[str, Value], sentence: str) -> str:
    if is_reference_concealed():
        # A point may lie next to a boundary that is the answer, and `$` encloses a value.
        sentence = _("it does not agree with the question.") if "$" in sentence else sentence
        return _("For some values, {sentence}").format(sentence=sentence)
    where = format_assignments(values)
    if not where:
        return sentence[0].upper() + sentence[1:]
    return _("With {values}, {sentence}").format(values=where, sentence=sentence)


def describe_shape(size: tuple[int, ...]) -> str:
    if not size:
        return _("a number")
    if size[1] == 1:
        return _("a vector of {count} entries").format(count=size[0])
    if size[0] == 1:
        return _("a row of {count} entries").format(count=size[1])
    return _("a {rows}×{columns} matrix").format(rows=size[0], columns=size[1])


def describe_shape_error(error: ShapeError) -> str:
    message = _("the shapes do not fit: {first} meets {second}.")
    message = message.format(
        first=describe_shape(error.args[0]), second=describe_shape(error.args[1])
    )
    if error.args[0] == error.args[1]:
        return message + " " + _("For one entry write `x_i`; for an inner product, `x^T y`.")
    return message


def describe_stray_symbol(claim: Node, given: Node, known: set[str]) -> str:
    """Return a hint about a free symbol of `claim` that the question does not have."""
    new = [name for name in claim.free_symbols if name not in given.free_symbols]
    for name in new:
        if name in get_index_symbols(claim) and name[0] != "#":
            return _("The index ${name}$ stands outside any sum.").format(name=format_name(name))
        if name not in known and "#" not in name and "(" not in name:
            return _("${name}$ does not belong here.").format(name=format_name(name))
    return ""


def have_different_shapes(a: Value, b: Value) -> bool:
    is_unoriented = any(type(x) is Array and x.is_unoriented for x in (a, b))
    return (
        sorted(get_shape(a)) != sorted(get_shape(b))
        if is_unoriented
        else get_shape(a) != get_shape(b)
    )
