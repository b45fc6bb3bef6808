"""Select the values of a counterexample that a reader needs, and format them as LaTeX."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from flint import arb, fmpq

from course_lib.language import _
from descent_grader.formulas.errors import (
    EVALUATION_ERRORS,
)
from descent_grader.formulas.latex import format_name
from descent_grader.formulas.nodes import (
    Binding,
    Definition,
    Expectation,
    FunctionCall,
    Index,
    Node,
    ShiftedIndex,
    Symbol,
    UninterpretedCall,
    get_free_symbols,
    is_call,
)
from descent_grader.formulas.numeric.evaluator import build_sample_function, compile_expression
from descent_grader.formulas.numeric.matrices import Array, Identity, Value, get_entries
from descent_grader.formulas.numeric.points import Point
from descent_grader.formulas.numeric.sample_function import SampleFunction
from descent_grader.formulas.numeric.scalars import Scalar, convert_to_python
from descent_grader.formulas.tree import find_nodes


class Distribution(NamedTuple):
    """The value of a random variable in each outcome, and the probability of each outcome."""

    values: list[Value]
    probabilities: list[Scalar]
    outcome: str
    """Variables with the same outcome symbol are dependent."""


class ShiftedVector(NamedTuple):
    """A vector whose subscripts do not count from 1."""

    vector: Array
    first_index: int


def format_value(value: Value, digits: int = 6) -> str:
    if type(value) is str:  # a function, already formatted
        return value
    if type(value) is Identity:
        return format_value(value.scale) + " I"
    if type(value) is Array:
        rows = [[format_value(x, digits) for x in row] for row in value.list_rows()]
        if value.is_vector:
            return "(" + r",\ ".join(x for row in rows for x in row) + ")"
        return r"\begin{pmatrix}" + r" \\ ".join(map(" & ".join, rows)) + r"\end{pmatrix}"
    if type(value) is fmpq and value.height_bits() <= (24 if value.q == 1 else 12):
        return str(value)
    if arb(value).contains(0):
        return "0"
    text = str(arb(value).mid().str(digits + 1, radius=False))
    text = re.sub(r"\.?0*(?=e|$)", "", text, count=1) if "." in text else text
    return re.sub(r"e\+?(-?\d+)", r"\\times 10^{\1}", text)


def format_value_pair(a: Value, b: Value) -> tuple[str, str]:
    """Format `a` and `b` with enough digits to distinguish them."""
    pairs = [(format_value(a, digits), format_value(b, digits)) for digits in (6, 15, 30, 60)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def export_value(value: Value) -> Any:
    if type(value) is str:
        return value
    if type(value) is ShiftedVector:
        return export_value(value.vector)
    if type(value) is Distribution:
        values, probabilities = ([export_value(x) for x in column] for column in value[:2])
        return {"values": values, "probabilities": probabilities}
    if type(value) is not Array:
        return convert_to_python(value)
    rows = [[convert_to_python(x) for x in row] for row in value.list_rows()]
    return [x for row in rows for x in row] if value.is_vector else rows


def select_shown_values(point: Point, nodes: Iterable[Node]) -> dict[str, Value]:
    """Return the values of the free symbols and the defined names of `nodes`."""
    nodes = tuple(nodes)
    values = {name: point[name] for name in get_free_symbols(*nodes) if name in point}
    for entry in find_nodes(Index, *nodes):
        match entry:
            case Index(Symbol(name), (ShiftedIndex((_, offset)),)) if name in values:
                if type(vector := values[name]) is Array and vector.is_vector:
                    values[name] = ShiftedVector(vector, 1 - int(compile_expression(offset)({})))
    values |= _find_distributions(point, nodes)
    for node in find_nodes(Definition, *nodes):
        if (
            node.name not in values
            and node.free_symbols
            and not is_call(node.value, "probabilities")
        ):
            try:
                values[node.name] = compile_expression(node)(point)
            except (*EVALUATION_ERRORS, KeyError):
                continue
    for call in find_nodes(FunctionCall, *nodes):
        if call.name not in values:
            with suppress(*EVALUATION_ERRORS, KeyError):
                dimension = len(get_entries(compile_expression(call.argument)(point)))
                values[call.name] = _format_function(build_sample_function(call, point), dimension)
    for application in find_nodes(UninterpretedCall, *nodes, skip=(Definition, Binding)):
        with suppress(*EVALUATION_ERRORS, KeyError):
            argument = format_value(compile_expression(application.argument)(point))
            label = f"{application.name}({argument.strip('()')})"
            values[label] = compile_expression(application)(point)
    hidden = [name for name, value in values.items() if name[0] == "#" or type(value) is Identity]
    return {name: value for name, value in values.items() if name not in hidden}


def _find_distributions(point: Point, nodes: tuple[Node, ...]) -> dict[str, Distribution]:
    """Return the distribution of each random variable whose expectation `nodes` take."""
    distributions = {}
    for expectation in find_nodes(Expectation, *nodes):
        probabilities = dict(zip(expectation.outcomes, expectation.distributions, strict=True))
        for node in find_nodes(Index, expectation.body):
            match node:
                case Index(Symbol(name), (Symbol(outcome),)) if outcome in probabilities:
                    with suppress(*EVALUATION_ERRORS, KeyError):
                        masses = compile_expression(probabilities[outcome])(point).entries
                        cases = (point | {outcome: fmpq(n + 1)} for n in range(len(masses)))
                        values = list(map(compile_expression(node), cases))
                        distributions[name] = Distribution(values, masses, outcome)
    return distributions


def _format_distributions(distributions: dict[str, Distribution]) -> str:
    """Describe the joint distribution of variables that have the same outcome symbol."""

    def format_tuple(items: Sequence[str]) -> str:
        return items[0] if len(items) == 1 else "(" + r",\ ".join(items) + ")"

    masses: dict[str, Scalar] = {}
    for index, mass in enumerate(next(iter(distributions.values())).probabilities):
        text = format_tuple([format_value(each.values[index]) for each in distributions.values()])
        masses[text] = masses.get(text, 0) + mass
    name = format_tuple(list(map(format_name, distributions)))
    if len(masses) == 1:
        return _("${name}$ always equal to ${value}$").format(name=name, value=next(iter(masses)))
    return _("${name}$ taking the values {values} with probabilities {probabilities}").format(
        name=name,
        values=_(", ").join(f"${text}$" for text in masses),
        probabilities=_(", ").join(f"${format_value(mass)}$" for mass in masses.values()),
    )


def _format_function(function: SampleFunction, dimension: int) -> str:
    text = format_value(function.constant)
    for position in range(dimension):
        term, x = function.get_term(position), f"z_{position + 1}" if dimension > 1 else "z"
        shift = f"{'+' if term.centre < 0 else '-'} {format_value(abs(term.centre))}"
        offset = f"{x} {shift}" if term.centre else x
        left, right = term.left_curvature / 2, term.right_curvature / 2
        pieces = [(right, f"({offset})^2")]
        if left != right:
            pieces = [(left, rf"\min({offset}, 0)^2"), (right, rf"\max({offset}, 0)^2")]
        for coefficient, factor in [(term.slope, f"({offset})"), *pieces]:
            if coefficient != 0:
                sign = "-" if coefficient < 0 else "+"
                text += rf" {sign} {format_value(abs(coefficient))} \cdot {factor}"
    return rf"z \mapsto {text}"


def export_counterexample(values: dict[str, Value]) -> dict[str, Any]:
    return {name: export_value(value) for name, value in values.items()}


def format_assignments(values: dict[str, Value]) -> str:
    assignments, by_outcome = [], defaultdict[str, dict[str, Distribution]](dict)
    for name, value in values.items():
        if type(value) is Distribution:
            by_outcome[value.outcome][name] = value
        elif "#" not in name:
            assignments.append(_format_assignment(name, value))
    return _(", ").join([*assignments, *map(_format_distributions, by_outcome.values())])


def _format_assignment(name: str, value: Value) -> str:
    stem, bracket, argument = name.partition("(")
    label = format_name(stem) + bracket + argument
    if type(value) is ShiftedVector:
        value, first = value
        last = first + len(value.entries) - 1
        label = rf"({{{label}}}_{{{first}}}, \dots, {{{label}}}_{{{last}}})"
    return f"${label} = {format_value(value, _choose_precision(value))}$"


def _choose_precision(value: Value) -> int:
    """A scalar may be very close to a boundary, so it gets more digits than irrational data."""
    return 6 if type(value) is Array and arb in map(type, value.entries) else 15
