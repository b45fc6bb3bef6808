"""Verify a derivation that transforms a statement, such as the solution of an inequality."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import combinations, takewhile

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.parser import Clause, Document, Formula
from descent_grader.formulas.derivation.specification import DerivationSpec
from descent_grader.formulas.derivation.steps import (
    TRUTH,
    Step,
    StepStatus,
    compose_signs,
    join_statements,
    make_relation,
)
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.tree import find_nodes

FACT = "fact"
"""The sign of a step that states something true outright, which is no link of the argument."""


class StatementVerifier(Verifier):
    """A statement is valid if it follows from the start, or from the case under discussion."""

    start: Formula

    def __init__(self, document: Document, spec: DerivationSpec) -> None:
        super().__init__(document, spec)
        self.previous = self.start
        """The last statement that is not true outright."""
        self.consequences = [self.start]
        self.alternatives: list[Formula] = []
        """The parts of the last disjunction, which the answer may go on to treat one by one."""
        self.solved_parts: list[Formula] = []
        """The consequences in which the unknown stands alone."""
        self.false_statement: Formula | None = None
        self.impossible_steps: list[Step] = []
        self.boundary_steps: list[Step] = []

    def verify(self) -> None:
        for group in self._group_clauses():
            clause = group[0]
            if clause.error:
                self.skip_unreadable(clause)
                self.previous = self.start if self.has_gap else self.previous
            elif clause.is_expression:
                self.mentions.append(clause)
                if self.is_continued(clause) and (clause.starts_row or not self.chains):
                    self.select_chain(self.begin_chain(clause))
            else:
                self._verify_group(group)
        self._verify_ending()

    def _group_clauses(self) -> list[list[Clause]]:
        """Return the clauses, with those that "and" or "or" joins in one group."""
        groups: list[list[Clause]] = []
        open_groups: dict[bool, list[Clause]] = {}
        for clause in self.clauses:
            group = open_groups.get(clause.segment.is_aside)
            if (
                group
                and group[-1].statement
                and clause.statement
                and not clause.arrow
                and (
                    connectives.DISJUNCTION.fullmatch(clause.prose_before)
                    or (
                        (
                            connectives.CONJUNCTION.fullmatch(clause.prose_before)
                            or clause.prose_before in (",", "、")
                        )
                        and group[0].arrow == "<=>"
                        and (clause.prose_before != "," or clause.sentence == group[-1].sentence)
                    )
                )
            ):
                group.append(clause)
            else:
                groups.append([clause])
                open_groups[clause.segment.is_aside] = groups[-1]
                if not clause.segment.is_aside:
                    open_groups.pop(True, None)
        return groups

    def _verify_group(self, group: list[Clause]) -> None:
        statements, candidates = list[Formula](), list[Formula]()
        step_count = len(self.steps)
        for clause in group:
            parts = self._split_clause(clause, candidates)
            if parts:
                statements.append(join_statements(parts))
        if not statements:
            # Only identities were written; they can still complete the statement before them.
            if self.previous is not self.false_statement and all(
                step.is_valid for step in self.steps[step_count:]
            ):
                self._record_results(candidates)
            if (
                group[0].arrow == "<=>"
                and group[0].starts_row
                and not group[0].leading_sign
                and group[0].statement
                and not self._follows_fact(step_count)
            ):
                self._verify_statement(group[0], group[0].statement)
            return
        is_disjunction = any(
            connectives.DISJUNCTION.fullmatch(each.prose_before) for each in group[1:]
        )
        statement = join_statements(statements, is_disjunction)
        if is_disjunction and not connectives.REFUTATION.search(self.document.prose):
            candidates.clear()  # One alternative is no result until the others are rejected.
        if not self.is_about_indices(statement):
            self._verify_statement(group[0], statement)
            if is_disjunction and self.previous is statement:
                self.alternatives = statements
            if self.previous is not self.false_statement or self.previous is not statement:
                self._record_results([*candidates, statement])

    def _follows_fact(self, step_count: int) -> bool:
        return step_count > 0 and self.steps[step_count - 1].sign not in ("=>", "<=>")

    def _split_clause(self, clause: Clause, candidates: list[Formula]) -> list[Formula]:
        """Record the links of `clause` that are true outright, and return the others."""
        if not clause.sides:
            assert clause.statement
            fact = self.checker.judge_step(clause, TRUTH, "=>", clause.statement)
            if fact.status is not StepStatus.TRUE:
                return [clause.statement]
            self.steps.append(replace(fact, sign=FACT))
            return []
        sides, signs = list(clause.sides), list(clause.signs)
        chain, step = (
            self.continue_chain(clause) if clause.leading_sign else (self.begin_chain(clause), None)
        )
        if step:
            sides.insert(0, chain.tail)
            signs.insert(0, clause.leading_sign)
        self.select_chain(chain)
        parts: list[Formula] = []
        for index, (left, sign, right) in enumerate(zip(sides, signs, sides[1:], strict=False)):
            link = self.checker.judge_step(clause, left, sign, right)
            is_continuation = sign == "=" and (bool(parts) or bool(step and not index))
            if link.status is StepStatus.TRUE:
                self.steps.append(link)
            elif (
                is_continuation
                and (not self._has_unknown(left, right) or not left.line_number)
                and link.status is StepStatus.FALSE
                and not (
                    clause.is_remark
                    or clause.is_supposition
                    or self.case
                    or self.is_generic(chain.head)
                )
            ):
                self._add_false_step(link)
                self.false_statement = self.previous = make_relation(
                    chain.head, chain.sign or "=", right
                )
            else:
                parts.append(make_relation(left, sign, right))
            chain.sign = compose_signs(chain.sign, sign)
            if chain.sign:
                candidates.append(make_relation(chain.head, chain.sign, right))
        chain.tail = sides[-1]
        for first, last in combinations(range(1, min(len(sides), 6)), 2):
            if sign := reduce(compose_signs, signs[first:last]):
                candidates.append(make_relation(sides[first], sign, sides[last]))
        return parts

    def _has_unknown(self, *formulas: Formula) -> bool:
        names = nodes.get_free_symbols(*(formula.node for formula in formulas))
        return self.spec.unknown in names

    def _verify_statement(self, clause: Clause, statement: Formula) -> None:
        step = self._judge_statement(clause, statement)
        if step.status is StepStatus.TRUE:
            self.consequences.append(step.claimed)
        elif self.is_generic(statement) and not (
            clause.arrow and clause.starts_row and not self.is_generic(self.previous)
        ):
            self.skip_generic(clause, statement)
            self.previous = (
                self.previous if clause.is_remark or not clause.starts_row else statement
            )
            return
        elif (
            clause.is_supposition
            or (clause.is_illustration and self.case_sentence != clause.sentence)
            or self._negates_start(clause, statement)
        ):
            self.case, self.case_sentence = statement.node, clause.sentence
            self.previous = self.previous if clause.segment.is_aside else statement
            return
        elif self._holds_in_case(clause, statement):
            step.status = StepStatus.CONDITIONAL
        elif self._is_rejected_case(clause, statement):
            self.previous = self.previous if clause.segment.is_aside else statement
            return
        elif self.false_statement and self._follows_false_statement(statement):
            step.status, self.false_statement = StepStatus.FOLLOW_THROUGH, statement
        elif clause.is_remark or (
            self.result
            and self.spec.unknown not in statement.node.free_symbols
            and clause.row_prose
        ):
            if (
                step.status is StepStatus.FALSE
                and self.checker.is_satisfiable(nodes.Not(statement.node))
                and not self._is_condition_in_remark(statement)
            ):
                self.steps.append(replace(step, status=StepStatus.FALSE_REMARK))
            return
        elif self._is_boundary(clause, statement):
            self.boundary_steps.append(step)
            return
        elif step.status is StepStatus.FALSE:
            is_case = not clause.arrow and self._may_be_case(statement)
            if is_case and not self.checker.is_satisfiable(statement.node):
                self.impossible_steps.append(step)
            self.false_statement = self.previous = statement
            self._add_false_step(step)
            return
        self.steps.append(step)
        if not clause.segment.is_aside:
            self.previous = statement

    def _negates_start(self, clause: Clause, statement: Formula) -> bool:
        """Return True if the answer finds where the start fails, to take the complement."""
        return (
            bool(self.goal and clause.row_prose and not self.case)
            and bool(
                connectives.REFUTATION.search(self.document.get_adjacent_prose(clause))
                or not connectives.ASSERTION.search(clause.row_prose)
            )
            and self.checker.judge_nodes(nodes.Not(self.start.node), "<=>", statement.node).holds
        )

    def _may_be_case(self, statement: Formula) -> bool:
        """Return False for an opening side calculation, which no case has led to."""
        return self._has_unknown(statement) or bool(self.case) or self.previous is not self.start

    def _is_rejected_case(self, clause: Clause, statement: Formula) -> bool:
        """Return True if the assumptions exclude `statement`, and the words beside it say so."""
        return (
            not self.false_statement
            and self._may_be_case(statement)
            and bool(connectives.REFUTATION.search(self.document.get_adjacent_prose(clause)))
            and not (clause.arrow and self.previous in self.consequences)
            and not self.checker.is_satisfiable(statement.node)
        )

    def _is_boundary(self, clause: Clause, statement: Formula) -> bool:
        """Return True for an equation on the way to solving an inequality, such as its roots."""
        signs = [
            {each.sign for each in find_nodes(nodes.Relation, formula.node)}
            for formula in (self.start, statement)
        ]
        is_linked = clause.arrow and self.previous in self.consequences
        return (
            bool(self.goal)
            and "=" not in signs[0]
            and signs[1] == {"="}
            and self._has_unknown(statement)
            and not is_linked
        )

    def _is_condition_in_remark(self, statement: Formula) -> bool:
        """Return True for a remark such as "impossible, as it needs mu = L"."""
        return (
            bool(connectives.REFUTATION.search(self.document.prose))
            and isinstance(statement.node, nodes.Relation)
            and statement.node.sign == "="
        )

    def _add_false_step(self, step: Step) -> None:
        earlier = self.get_steps(StepStatus.FALSE)
        # The first use of a false side calculation is the same slip.
        if (
            len(earlier) == 1
            and not self._has_unknown(earlier[0].claimed)
            and not self.get_steps(StepStatus.FOLLOW_THROUGH)
        ):
            step.status = StepStatus.FOLLOW_THROUGH
        self.steps.append(step)

    def _judge_statement(self, clause: Clause, statement: Formula) -> Step:
        if clause.arrow == "<=>":
            step = self.checker.judge_step(clause, self.previous, "<=>", statement)
            if (
                step.status is StepStatus.TRUE
                and self.previous not in self.consequences
                and self.checker.readings.get(self.previous) not in self.consequences
            ):
                return self.checker.judge_step(clause, self.start, "=>", statement)
            for earlier in (
                [] if step.status is StepStatus.TRUE else [self.start, *self.consequences[-4:]]
            ):
                if (
                    other := self.checker.judge_step(clause, earlier, "<=>", statement)
                ).status is StepStatus.TRUE:
                    return other
            return step
        step = self.checker.judge_step(clause, self.start, "=>", statement)
        if step.status is StepStatus.FALSE and self.previous in self.consequences:
            # The nearest statement gives the clearest counterexample.
            nearest = self.checker.judge_step(clause, self.previous, "=>", statement)
            return nearest if nearest.status is StepStatus.FALSE else step
        return step

    def _holds_in_case(self, clause: Clause, statement: Formula) -> bool:
        cases = [self.case] if self.case else []
        if not (clause.arrow and isinstance(self.previous.node, nodes.Or)):
            cases += [alternative.node for alternative in self.alternatives[:4]]
        for case in cases:
            given = nodes.And((self.start.node, case))
            if not self.checker.is_satisfiable(case):
                if not self.checker.is_satisfiable(statement.node):
                    return True
            elif any(
                self.checker.judge_nodes(case, "=>", reading.node).holds
                or (
                    self.checker.is_satisfiable(given)
                    and self.checker.judge_nodes(given, "=>", reading.node).holds
                )
                or (
                    case is self.case
                    and self.case_sentence == clause.sentence
                    and not self.checker.is_satisfiable(given)
                )
                for reading in self.checker.list_readings(statement)
            ):
                return True
        return False

    def _follows_false_statement(self, statement: Formula) -> bool:
        assert self.false_statement
        if not self.checker.is_satisfiable(self.false_statement.node):
            return not self.checker.is_satisfiable(statement.node)
        others = [
            each
            for each in self.consequences[-2:]
            if not self.checker.is_related(each, "=>", self.start)
        ]
        return self.checker.is_related(
            join_statements([self.false_statement, *others]), "=>", statement
        ) or self.checker.is_related(self.false_statement, "=>", statement)

    def _record_results(self, candidates: list[Formula]) -> None:
        for candidate in dict.fromkeys(candidates):
            if (
                self.goal
                and not self.find_violation(candidate)
                and (not self.spec.unknown or self._has_unknown(candidate))
            ):
                previous_result = self.result
                self.record_result(candidate)
                if self.result is previous_result and candidate in self.consequences:
                    self.solved_parts.append(candidate)

    def _verify_ending(self) -> None:
        if not self.result and len(self.solved_parts) > 1:
            self.record_result(join_statements(self.solved_parts[-4:]))
        last = next((each for each in self.clauses[::-1] if not each.is_remark), None)
        if (
            not self.result
            and self.spec.unknown
            and last
            and last.sides
            and set(last.signs) <= {"="}
            and not self._has_unknown(*last.sides)
        ):
            # The answer ends with the value or the interval alone, or with a calculation of it.
            value = last.sides[-1]
            for sign in ("=", "in"):
                syntax = ast.Chain((self.spec.parse_text(self.spec.unknown), value.syntax), (sign,))
                with suppress(ParseError):
                    self.record_result(
                        Formula(syntax, self.context.bind_predicate(syntax), value.line_number)
                    )
        if not self.result and not self.get_steps(StepStatus.FALSE):
            self.steps += self.boundary_steps[:1]
            if last and last.statement and self._is_vacuous_solution(last.statement):
                self.consequences.append(last.statement)
                self.steps.append(
                    self.checker.judge_step(last, self.previous, "=>", last.statement)
                )
        if not self.get_steps(StepStatus.FALSE):
            self._report_lost_equivalence()
        if self.result and connectives.REFUTATION.search(self.document.prose):
            # An impossible statement that the answer goes on to reject is a case, not a slip.
            for step in self.impossible_steps:
                step.status = StepStatus.CONDITIONAL

    def _is_vacuous_solution(self, statement: Formula) -> bool:
        """Return True for a solved form that the assumptions alone make true."""
        return bool(
            self.goal
            and self.spec.unknown
            and _get_outline(statement) == _get_outline(self.goal)
            and self.checker.is_related(TRUTH, "=>", statement)
        )

    def _report_lost_equivalence(self) -> None:
        """Refute the first weakening, if the answer ends with a solution that is too large."""
        last, goal = self.consequences[-1], self.goal
        is_final = last.line_number == self.document.segments[-1].line_number
        if not (goal and is_final and self.spec.unknown) or self.case or self.find_violation(last):
            return
        is_derived = connectives.RESULTING.search(self.clauses[-1].row_prose)
        if self.result and _get_outline(last) != _get_outline(goal) and not is_derived:
            return  # A comment on the result, such as "in particular eta > 0".
        weaker = list(
            takewhile(
                lambda each: not self.checker.is_related(each, "=>", goal), self.consequences[:0:-1]
            )
        )
        if not weaker or self.checker.is_related(join_statements(weaker[-6:]), "=>", goal):
            return
        given = self.consequences[-len(weaker) - 1]
        for index, step in enumerate(self.steps):
            if step.claimed is weaker[-1]:
                self.steps[index] = self.checker.judge_step(step.clause, given, "<=>", step.claimed)


def _get_outline(statement: Formula) -> tuple[set[str], int]:
    return set(statement.node.free_symbols), len(find_nodes(nodes.Relation, statement.node))
