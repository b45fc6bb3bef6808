"""Compute the credit for a verified derivation."""

import re
from functools import lru_cache
from itertools import pairwise, permutations
from typing import NamedTuple

from course_lib.language import _
from descent_grader.formulas import nodes
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.parser import Formula
from descent_grader.formulas.derivation.prose import Kind
from descent_grader.formulas.derivation.result_forms import (
    compute_key,
    contains_whole,
    count_leaves,
    inline_definitions,
    is_comparably_short,
)
from descent_grader.formulas.derivation.specification import INEQUALITIES
from descent_grader.formulas.derivation.steps import Step, StepStatus
from descent_grader.formulas.derivation.support import ProofAnalyzer
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.form_constraints import get_operations, get_variables
from descent_grader.formulas.latex import SIGNS, format_latex
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.tree import find_nodes, walk_tree

RESULT_ALONE = 1 / 2
MINOR_CREDIT = 1 / 3
"""For one step of work, and the most that a proof with a leap can earn."""
_MAX_UNREAD_WORDS = 12
"""With more prose than this, an answer without working may argue in words, so a person reads it."""


class Score(NamedTuple):
    credit: float
    message: str = ""
    needs_review: bool = False


@lru_cache(maxsize=4)
def compute_score(verifier: Verifier) -> Score:
    slips = verifier.get_steps(StepStatus.FALSE)
    score = (_score_proof if verifier.spec.is_proof else _score_result)(verifier, slips)
    # The rest of the argument may be in the words, or in relations that could not be judged.
    is_verbal = _count_words(verifier.document.prose) > _MAX_UNREAD_WORDS
    may_be_complete = verifier.unjudged_symbols or (
        is_verbal and (not score.credit or verifier.result)
    )
    if score.credit < 1 and not slips and (may_be_complete or _has_verbal_conclusion(verifier)):
        return score._replace(needs_review=True)
    return score


def _has_verbal_conclusion(verifier: Verifier) -> bool:
    """Return True if the last row infers something in prose, in place of the missing result."""
    if verifier.result or verifier.spec.is_proof or not verifier.steps:
        return False
    segments = verifier.document.segments
    row = [each for each in segments if each.row_index == segments[-1].row_index]
    return (
        bool(connectives.INFERENCE.match(row[0].text))
        and _count_words(" ".join(each.text for each in row if each.kind is Kind.PROSE)) > 2
        and all(each.is_expression for each in verifier.clauses if each.segment in row)
    )


def _describe_missing_steps() -> str:
    return _("The result is right. Show more of the steps that lead to it.")


def _count_words(prose: str) -> float:
    return len(re.findall("[A-Za-z]+", prose)) + len(re.findall("[\u4e00-\u9fff]", prose)) / 2


def _compute_slip_cap(slip_count: int) -> float:
    return 3 / (3 + 2 * slip_count)


def _score_result(verifier: Verifier, slips: list[Step]) -> Score:
    """Score a question that does not print its result, so that the result is the evidence."""
    spec = verifier.spec
    # Without the result as evidence, a true side calculation could be about anything.
    steps = [step for step in verifier.steps if verifier.result or _is_on_topic(verifier, step)]
    working = _find_working(verifier, steps)
    work_count = len(working)
    if slips:
        if _answers_another_question(verifier, slips[0]):
            assert verifier.start
            message = _("Start from your own question: ${start}$.")
            return Score(0, message.format(start=format_latex(verifier.start.syntax)))
        credit = min(work_count / (work_count + len(slips)), _compute_slip_cap(len(slips)))
        # A slip in a side calculation that is carried through to a result.
        is_carried = verifier.clauses[-1] in verifier.mentions and _is_finished(verifier)
        if verifier.result or (
            is_carried and slips[0].clause is not verifier.clauses[-1] and slips[0] in steps
        ):
            return Score(max(credit, MINOR_CREDIT / len(slips)))
        return Score(credit if _is_finished(verifier) else min(credit, MINOR_CREDIT))
    if not verifier.result:
        message = _("Every step is true, but the last line is not yet the result.")
        last = [
            step.claimed
            for step in verifier.steps
            if step.is_anchored or step.sign in ("=>", "<=>")
        ]
        advice = (last and verifier.find_violation(last[-1])) or ""
        if (
            last
            and not advice
            and spec.goal_sign in INEQUALITIES
            and _is_weaker(verifier, last[-1])
        ):
            message = _("Every step is true, but your bound is weaker than the facts allow.")
        credit = 0 if not work_count else MINOR_CREDIT if work_count == 1 else 1 / 2
        # "So the coefficient is ..." may be all that the question asks for.
        ending = verifier.clauses[-1] if credit else None
        names_part = bool(
            ending and ending in verifier.mentions and _is_goal_part(verifier, ending.sides[0])
        )
        return Score(credit, f"{message} {advice}".strip(), needs_review=names_part)
    if not _has_link_to_start(verifier) and all(_respells_goal(verifier, x) for x in working):
        if working and _count_words(verifier.document.prose) > 2:  # The words may be the reason.
            return Score(RESULT_ALONE, _describe_missing_steps(), needs_review=True)
        work_count = 0
    if work_count < spec.min_steps:
        work_count += _count_worked_parts(verifier)
    if work_count == 1 and _is_circular(verifier):
        return Score(RESULT_ALONE, _describe_missing_steps(), needs_review=True)
    if work_count < spec.min_steps:
        credit = RESULT_ALONE * (1 + work_count / spec.min_steps)
        return Score(credit, _describe_missing_steps())
    if spec.goal_sign in ("<", ">") and all(step.sign not in ("<", ">") for step in verifier.steps):
        message = _("Every step is true, but together their signs must show ${sign}$.")
        return Score(1 / 2, message.format(sign=SIGNS[spec.goal_sign]))
    return Score(1)


def _is_circular(verifier: Verifier) -> bool:
    """Return True if the answer opens with the solution, and then derives it from itself."""
    statements = [step.claimed for step in verifier.steps if step.sign in ("=>", "<=>")]
    return (
        len(statements) > 2
        and statements[0] is verifier.steps[0].claimed
        and all(_restates_solution(verifier, statements[index]) for index in (0, -1))
    )


def _is_weaker(verifier: Verifier, bound: Formula) -> bool:
    assert verifier.goal
    return verifier.checker.is_related(verifier.goal, verifier.spec.goal_sign, bound)


def _has_link_to_start(verifier: Verifier) -> bool:
    """Return True if a step transforms the start, or the prose has an intermediate expression."""
    assert verifier.start
    mentions = [clause.sides[0] for clause in verifier.mentions if clause.row_prose]
    if any(
        len(each.node.free_symbols) > 1
        and not _is_name(each.node)
        and not _respells_goal(verifier, each)
        for each in mentions[:8]
    ):
        return True
    key = compute_key(verifier.start.node)
    is_symbol = isinstance(verifier.start.node, nodes.Symbol | nodes.Index)
    return not (verifier.spec.is_logical or is_symbol) and any(
        compute_key(step.given.node) == key
        or (step.is_anchored and isinstance(step.given.node, nodes.Let | nodes.Definition))
        for step in verifier.steps
    )


def _respells_goal(verifier: Verifier, formula: Formula) -> bool:
    """Return True if `formula` is the goal's value in its symbols, and about as short."""
    assert verifier.goal
    goal, node = verifier.goal.node, formula.node
    if isinstance(goal, nodes.Relation) and verifier.spec.unknown:
        goal = goal.right
    milestones = filter(None, map(verifier.bind_text, verifier.spec.milestones))
    return (
        not isinstance(goal, nodes.Predicate)
        and not isinstance(node, nodes.Predicate)
        and bool(goal.free_symbols)
        and get_variables(node) == get_variables(goal)
        and get_operations(node) <= get_operations(goal)
        and is_comparably_short(node, goal)
        and _count_symbols(node) <= _count_symbols(goal) + 1
        and all(compute_key(node) != compute_key(each.node) for each in milestones)
        and verifier.checker.judge_nodes(goal, "=", node).holds
    )


def _count_symbols(node: nodes.Node) -> int:
    return sum(isinstance(each, nodes.Symbol) for each in walk_tree(node, skip=nodes.Definition))


def _is_goal_part(verifier: Verifier, formula: Formula) -> bool:
    """Return True if `formula` equals the factors of a term of the goal that have its symbols."""
    assert verifier.goal
    names = set(formula.node.free_symbols)
    for term in find_nodes(nodes.Multiply, verifier.goal.node, skip=nodes.Multiply):
        factors = [each for each in term.factors if names.issuperset(each.free_symbols)]
        if names and factors and not _is_name(formula.node):
            product = nodes.join_nodes(nodes.Multiply, factors)
            if verifier.checker.judge_nodes(product, "=", formula.node).holds:
                return True
    return False


def _is_finished(verifier: Verifier) -> bool:
    """Return True if the answer ends in the form of a result, whatever its value."""
    endings = [step.claimed for step in verifier.steps[-3:]]
    endings += [each.sides[0] for each in verifier.mentions if each is verifier.clauses[-1]]
    assert verifier.goal
    goal = verifier.goal.node
    # A slip can leave a symbol that the result may not have.
    return any(not verifier.find_violation(each) for each in endings) or any(
        not verifier.spec.is_logical
        and get_variables(goal) <= get_variables(each.node)
        and get_operations(each.node) <= get_operations(goal)
        and count_leaves(each.node) <= count_leaves(goal) + 2
        for each in endings[-1:]
    )


def _count_worked_parts(verifier: Verifier) -> int:
    """Count the expressions in the prose that work out a part of a line of the model answer."""
    assert verifier.start and verifier.result
    milestones = filter(None, map(verifier.bind_text, verifier.spec.milestones))
    ends = verifier.start.node, verifier.result.node
    copied = set(map(compute_key, walk_tree(*ends)))
    parts = [
        part
        for part in dict.fromkeys(walk_tree(*ends, *(each.node for each in milestones)))
        if part.children and not isinstance(part, nodes.Predicate)
    ]
    if isinstance(start := verifier.start.node, nodes.Relation):
        parts[:0] = [nodes.make_difference(*sides) for sides in permutations(start.children)]
    linked = [step.clause for step in verifier.steps]
    described = [x for x in verifier.clauses if x.leading_sign and x.sides and x not in linked]
    mentions = {
        compute_key(node): node
        for clause in [*verifier.mentions[:8], *described[:4]]
        if not _is_name(node := clause.sides[0].node)
        and compute_key(node) not in copied
        and not any(contains_whole(node, end) for end in ends)
    }
    return sum(
        any(
            verifier.checker.judge_nodes(part, "=", node).holds
            for part in [x for x in parts if set(x.free_symbols) == set(node.free_symbols)][:6]
        )
        for node in mentions.values()
    )


def _is_on_topic(verifier: Verifier, step: Step) -> bool:
    """Return True if `step` is about the start, or about something that the question defines."""
    if step.is_anchored or step.sign in ("=>", "<=>"):
        return True
    assert verifier.start
    parts = {compute_key(part) for part in walk_tree(verifier.start.node) if part.children}
    return any(
        isinstance(part, nodes.Let | nodes.Derivative | nodes.Sum) or compute_key(part) in parts
        for part in walk_tree(step.given.node, step.claimed.node)
    ) or any(
        verifier.checker.is_related(slip.given, "=", step.claimed) or step.given is slip.claimed
        for slip in verifier.get_steps(StepStatus.FALSE)[:1]
        if slip.sign == "="
    )


def _find_working(verifier: Verifier, steps: list[Step]) -> list[Formula]:
    """Return each distinct formula of valid work between the start and the result."""
    assert verifier.start and verifier.goal
    context, is_logical = verifier.context, verifier.spec.is_logical
    formulas: list[Formula] = []
    for step in steps:
        is_carried = is_logical and step.status is StepStatus.FOLLOW_THROUGH
        if (
            is_carried
            and step.sign != "="
            and not verifier.checker.is_satisfiable(step.claimed.node)
        ):
            continue
        if step.is_valid and not (
            _quotes_question(verifier, step) or _is_irrelevant(verifier, step)
        ):
            is_statement = isinstance(step.claimed.node, nodes.Predicate)
            formulas += [step.claimed] if is_statement else [step.given, step.claimed]
        elif step.is_anchored and step in verifier.get_steps(StepStatus.FALSE)[:1]:
            formulas.append(step.given)
    if not is_logical:
        mentions = [
            clause.sides[0] for clause in verifier.mentions if clause.sides[0].node.children
        ]
        formulas += [
            each for each in mentions[:8] if verifier.checker.is_related(verifier.start, "=", each)
        ]
    formulas += verifier.list_boundary_equations()
    ends = [verifier.start.node, verifier.goal.node, (verifier.result or verifier.goal).node]
    # A model line, or the start with values substituted, may happen to contain the result.
    milestones = filter(None, map(verifier.bind_text, verifier.spec.milestones))
    model_lines = [inline_definitions(verifier.start.node), *(each.node for each in milestones)]
    model_keys = set(map(compute_key, model_lines)) - set(map(compute_key, ends))
    slips = {compute_key(step.claimed.node) for step in verifier.get_steps(StepStatus.FALSE)}
    evaluations = [step.claimed for step in steps if isinstance(step.given.node, nodes.Let)]
    working = {
        compute_key(formula.node): formula
        for formula in formulas
        if not _is_name(formula.node)
        and (formula in evaluations or not verifier.is_generic(formula))
        and (
            formula.node.free_symbols
            or formula in evaluations
            or verifier.document.definitions
            or not context.scope.names
        )
        and (
            compute_key(formula.node) in model_keys
            or not (
                any(contains_whole(formula.node, end) for end in ends)
                or _restates_solution(verifier, formula)
            )
        )
    }
    return [formula for key, formula in working.items() if key not in slips]


def _restates_solution(verifier: Verifier, formula: Formula) -> bool:
    """Return True for the solved statement or, outside a case analysis, for a part of it."""
    assert verifier.goal
    return (
        bool(verifier.result and verifier.spec.unknown)
        and isinstance(formula.node, nodes.Predicate)
        and count_leaves(formula.node) <= count_leaves(verifier.goal.node) + 2
        and not verifier.find_violation(formula)
        and verifier.checker.is_related(verifier.goal, "<=>" if verifier.case else "=>", formula)
    )


def _is_name(node: nodes.Node) -> bool:
    """Return True for a symbol, a number or a label such as J(c), which shows no work."""
    if isinstance(node, nodes.Let):
        return all(map(_is_name, node.arguments))
    if isinstance(node, nodes.Negate | nodes.Divide) and not node.free_symbols:
        return all(map(_is_name, node.children))
    return isinstance(node, nodes.Symbol | nodes.Number | nodes.Definition | nodes.Index)


def _is_irrelevant(verifier: Verifier, step: Step) -> bool:
    """Return True for a fact such as `ln 1 = 0`, which does nothing to solve for the unknown."""
    sides, unknown = (step.given.node, step.claimed.node), verifier.spec.unknown
    if not unknown or unknown in nodes.get_free_symbols(*sides):
        return False
    return step.sign in INEQUALITIES or (step.sign == "=" and max(map(count_leaves, sides)) < 2)


def _quotes_question(verifier: Verifier, step: Step) -> bool:
    """Return True for a copy of an assumption, or a sign condition such as `L > 0`."""
    if step.sign in INEQUALITIES:
        key = compute_key(nodes.Relation(step.given.node, step.sign, step.claimed.node))
        sides = step.given.node, step.claimed.node
        is_side_condition = all(map(_is_name, sides)) or not all(x.free_symbols for x in sides)
        is_fact = key in map(compute_key, verifier.context.facts)
        return is_fact or (is_side_condition and not step.is_anchored)
    if step.is_anchored or step.sign in ("=>", "<=>"):
        return False
    if step.sign != "=":  # A fact such as `1 - (1 - eta)^2 = eta (2 - eta) != 0` has working.
        return "=" not in ast.get_signs(step.claimed.syntax)
    keys = {compute_key(step.given.node), compute_key(step.claimed.node)}
    scope = verifier.spec.context.scope
    bodies = [
        each.value for each in scope.definitions.values() if isinstance(each, nodes.Definition)
    ]
    bodies += [function.body for function in scope.functions.values()]
    bodies += [each.body for each in bodies if isinstance(each, nodes.Comprehension)]
    return _is_name(step.given.node) and not keys.isdisjoint(map(compute_key, bodies))


def _answers_another_question(verifier: Verifier, slip: Step) -> bool:
    """Return True if `slip` restates the question's start with several other numbers."""
    assert verifier.start
    own, other = (format_latex(each.syntax) for each in (verifier.start, slip.claimed))
    differences = sum(
        a != b for a, b in zip(re.findall(r"\d+", own), re.findall(r"\d+", other), strict=False)
    )
    return differences > 1 and re.sub(r"[-+\d]", "", own) == re.sub(r"[-+\d]", "", other)


def _score_proof(verifier: Verifier, slips: list[Step]) -> Score:
    """Score a question that prints its result, so that only the argument is evidence."""
    report = ProofAnalyzer(verifier).analyze()
    # Premises that link up from the start to the goal are a proof, though each is a copy.
    is_chain = len(verifier.steps) > 1 and all(
        a.claimed.node == b.given.node and a.sign in INEQUALITIES and b.sign in INEQUALITIES
        for a, b in pairwise(verifier.steps)
    )
    if report.is_complete and not (report.has_own_working or is_chain or slips):
        return Score(MINOR_CREDIT, _describe_missing_steps(), needs_review=True)
    if report.is_complete:
        return Score(_compute_slip_cap(len(slips)))
    credit = min(report.progress, _compute_slip_cap(max(len(slips), 1)))
    if report.leap:
        credit = min(credit, MINOR_CREDIT)
    if slips:
        if not credit or report.leap:
            return Score(credit)
        # Right work after a single slip still earns, if it leads to the goal.
        valid_count = sum(step.is_valid for step in verifier.steps)
        is_carried = report.is_goal_stated and len(slips) == 1 and valid_count > 1
        return Score(max(credit, 1 / 2 if is_carried else MINOR_CREDIT))
    if not report.leap:
        message = _("Every step is true, but the last line is not yet the result.")
        return Score(credit, message, report.is_undecided)
    message = _(
        "Line {line} is true, but it needs more detail: it uses several of the given facts at "
        "once. Apply one at a time, and write what each gives."
    )
    # Only a person can distinguish the working of a terse proof from padding.
    is_terse = report.has_own_working and len(verifier.steps) > 1 and not verifier.spec.via
    needs_review = report.is_undecided or report.has_own_idea or is_terse
    return Score(credit, message.format(line=report.leap.line_number), needs_review)
