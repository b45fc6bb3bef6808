"""Parse and compare formulas, and verify derivations. Other packages import only from here."""

from descent_grader.formulas.comparison import Comparison, ParsedAnswer, compare, compare_answer
from descent_grader.formulas.constant_evaluation import value
from descent_grader.formulas.derivation.judging import follow, judge_derivation, read_back
from descent_grader.formulas.derivation.layout import convert_derivation, number_lines
from descent_grader.formulas.derivation.provenance import uses_question_data
from descent_grader.formulas.derivation.result_extraction import extract_result
from descent_grader.formulas.derivation.result_forms import (
    collected,
    count_leaves,
    expanded,
    factored,
    has_alternatives,
)
from descent_grader.formulas.derivation.specification import (
    DerivationSpec,
    build_spec,
    split_leading_sign,
)
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.form_constraints import (
    Form,
    completed_square,
    isolated,
    only,
    parse_symbol_name,
    without,
)
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.parsing.preprocessing import convert_to_text
from descent_grader.formulas.symbol_check import (
    collect_symbols,
    find_format_error,
    infer_answer_type,
)

__all__ = [
    "Comparison",
    "DerivationSpec",
    "Form",
    "Node",
    "ParseError",
    "ParsedAnswer",
    "build_spec",
    "collect_symbols",
    "collected",
    "compare",
    "compare_answer",
    "completed_square",
    "convert_derivation",
    "convert_to_text",
    "count_leaves",
    "expanded",
    "extract_result",
    "factored",
    "find_format_error",
    "follow",
    "has_alternatives",
    "infer_answer_type",
    "isolated",
    "judge_derivation",
    "number_lines",
    "only",
    "parse_symbol_name",
    "read_back",
    "split_leading_sign",
    "uses_question_data",
    "value",
    "without",
]
