"""Verify a derivation of a value: chains of relations, each true under the assumptions."""

import re
from dataclasses import replace

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.equations import get_stray_symbols
from descent_grader.formulas.derivation.parser import Clause, Formula
from descent_grader.formulas.derivation.specification import INEQUALITIES
from descent_grader.formulas.derivation.steps import (
    TRUTH,
    Step,
    StepStatus,
    make_relation,
)
from descent_grader.formulas.derivation.verification import Chain, Verifier
from descent_grader.formulas.parsing import syntax as ast

_ELIDED_LINKS = re.compile(r"(?:[=≤≥]|\\[lg]eq?) ?(?:\.\.\.|[…⋯]|\\[cl]?dots) ?[<>=≤≥\\]")


class ValueVerifier(Verifier):
    def verify(self) -> None:
        for clause in self.clauses:
            if clause.error:
                self.skip_unreadable(clause)
            elif clause.is_expression:
                self._verify_expression(clause)
            elif self._negates_goal(clause):
                self.case = make_relation(clause.sides[0], clause.signs[0], clause.sides[1]).node
                self.case_sentence, self.is_indirect = clause.sentence, True
                self._verify_chain(clause)
            elif clause.statement and self._is_supposed(clause, clause.statement):
                self.case, self.case_sentence = clause.statement.node, clause.sentence
                self.suppositions.append(clause)
            elif clause.sides:
                self._verify_chain(clause)
            elif clause.statement:
                self._add_step(self.checker.judge_step(clause, TRUTH, "=>", clause.statement))
        self._verify_ending()

    def _verify_expression(self, clause: Clause) -> None:
        """Treat an expression on a row of its own as a link with an unwritten `=`."""
        is_alone = (
            clause.starts_row and clause.segment.row_index not in self.document.rows_with_prose
        )
        is_alone &= clause.prose_after != ":" and not any(
            each.arrow and each.sentence == clause.sentence and each is not clause
            for each in self.clauses
        )
        previous = self.chains[-1] if self.chains else None
        if self.is_continued(clause) and (
            clause.starts_row or not previous or clause.prose_before.endswith(":")
        ):
            self.select_chain(self.begin_chain(clause))
            self.record_result(clause.sides[0])
        elif (
            is_alone
            and not any(map(str.isalpha, clause.prose_before))
            and previous
            and not clause.is_remark
        ):
            self._verify_chain(replace(clause, leading_sign="="))
        elif self.start and self.result and self._restates_result(clause):
            self.select_chain(Chain(self.start, self.result, None, is_anchored=True))
            self._verify_chain(replace(clause, leading_sign="=", row_prose=""))
        elif previous and self._is_next_bound(clause, previous):
            self._verify_chain(replace(clause, leading_sign=self.spec.goal_sign))
        else:
            self.mentions.append(clause)
            if (
                is_alone
                and (chain := self.begin_chain(clause))
                and (chain.is_anchored or not previous)
            ):
                self.select_chain(chain)

    def _restates_result(self, clause: Clause) -> bool:
        """Return True for "that is, v" after the result, unless v may be a special case of it."""
        return (
            self.result is not None
            and bool(connectives.RESTATEMENT.search(clause.row_prose))
            and not (clause.is_remark or self.case)
            and set(self.result.node.free_symbols) == set(clause.sides[0].node.free_symbols)
        )

    def _is_next_bound(self, clause: Clause, chain: Chain) -> bool:
        """Return True for "the second fact then gives v", if v bounds the end of `chain`."""
        return (
            self.spec.goal_sign in INEQUALITIES
            and chain.is_anchored
            and not clause.is_remark
            and bool(connectives.RESULTING.search(clause.row_prose))
            and self.checker.is_related(chain.tail, self.spec.goal_sign, clause.sides[0])
        )

    def _negates_goal(self, clause: Clause) -> bool:
        """Return True if `clause` opens a proof by contradiction, whatever words lead to it."""
        if not (self.spec.is_proof and self.start and self.goal and clause.statement):
            return False
        strict = {"<": ">", ">": "<"}[self.spec.goal_sign[0]]
        return (
            clause.signs[:1] == (strict,)
            and bool(connectives.REFUTATION.search(self.document.prose))
            and not any(each.status is StepStatus.FALSE for each in self.steps)
            and clause is not self.clauses[-1]
            and self.checker.is_related(self.start, "=", clause.sides[0])
            and self.checker.is_related(self.goal, "=", clause.sides[1])
        )

    def _is_supposed(self, clause: Clause, statement: Formula) -> bool:
        if self.is_about_indices(statement):
            return True
        if self.result and clause.is_supposition:
            return not self.checker.is_related(TRUTH, "=>", statement)
        if clause.signs == ("=",) or (
            set(clause.signs) == {"="} and isinstance(clause.sides[0].node, nodes.Symbol)
        ):
            # An equation picks a point only if it fixes a free symbol or asks for a zero.
            left, right = (side.node for side in clause.sides[:2])
            is_point = isinstance(left, nodes.Symbol)
            if self._is_extreme_case(clause, statement):
                return True
            if not (
                is_point
                or right == nodes.ZERO
                or clause.is_illustration
                or (clause.is_supposition and isinstance(left, nodes.Definition))
            ):
                return False
            is_supposed = (
                clause.is_supposition
                or clause.is_illustration
                or (is_point and bool(connectives.OUTCOME.match(clause.prose_after)))
                or (
                    bool(self.goal)
                    and self.spec.goal_sign == "="
                    and not self.begin_chain(clause).is_anchored
                )
            )
        else:
            is_supposed = clause.is_supposition and "=" not in clause.signs
        return is_supposed and not self.checker.is_related(TRUTH, "=>", statement)

    def _is_extreme_case(self, clause: Clause, statement: Formula) -> bool:
        """Return True for "the worst case is G^2 = 2 mu D", where a best bound is asked for."""
        return (
            bool(self.start and self.goal)
            and self.spec.goal_sign in INEQUALITIES
            and not self.spec.is_proof
            and any(map(str.isalpha, clause.row_prose))
            and not connectives.CONSEQUENCE.search(clause.row_prose)
            and len(clause.sides[0].node.free_symbols) == 1
            and not self.begin_chain(clause).is_anchored
            and not self.checker.is_related(TRUTH, "=>", statement)
            and any(
                isinstance(fact, nodes.Relation)
                and self.checker.judge_nodes(replace(fact, sign="="), "<=>", statement.node).holds
                for fact in self.context.facts
            )
        )

    def _verify_chain(self, clause: Clause) -> None:
        chain, step = (
            self.continue_chain(clause) if clause.leading_sign else (self.begin_chain(clause), None)
        )
        self.select_chain(chain)
        if step:
            self._add_step(step, chain)
        chain.tail = clause.sides[0]
        self.record_result(chain.tail)
        for sign, side in zip(clause.signs, clause.sides[1:], strict=True):
            self._add_step(self.checker.judge_step(clause, chain.tail, sign, side), chain)
            chain.tail = side
            self.record_result(side)
        self._record_transposed_result(chain)

    def _record_transposed_result(self, chain: Chain) -> None:
        """Accept `start - u = v` for `start = u + v`."""
        head, tail = chain.head, chain.tail
        if self.result or not self.start or chain.is_anchored:
            return
        if isinstance(head.syntax, ast.Add) and isinstance(head.node, nodes.Add):
            first, *others = head.node.terms
            if self.checker.judge_nodes(self.start.node, "=", first).holds:
                syntax = ast.Add((*map(ast.Negate, head.syntax.terms[1:]), tail.syntax))
                node = nodes.Add((*map(nodes.Negate, others), tail.node))
                self.record_result(Formula(syntax, node, tail.line_number))

    def _add_step(self, step: Step, chain: Chain | None = None) -> None:
        step.is_anchored = bool(chain and chain.is_anchored)
        if step.status is not StepStatus.TRUE:
            statement = (
                make_relation(step.given, step.sign, step.claimed) if chain else step.claimed
            )
            if self.is_generic(chain.head if chain else statement) and not step.is_anchored:
                self.skip_generic(step.clause, statement)
                return
            if self._is_template(statement):
                return
            if self._holds_in_case(step, statement):
                step.status = StepStatus.CONDITIONAL
            elif self._is_stationary_condition(step):
                self.case, self.case_sentence = statement.node, step.clause.sentence
                return
            elif step.clause.is_remark:
                if step.status is StepStatus.UNDECIDED:
                    return
                step.status = StepStatus.FALSE_REMARK
            elif self._is_comment_on_result(step):
                return
            elif self.unjudged_symbols.intersection(statement.node.free_symbols):
                step.status = StepStatus.UNDECIDED  # A skipped relation may define the symbol.
            elif self._fails_in_short_chain(step):
                step.status = StepStatus.UNDECIDED
            elif self._follows_false_step(step, statement):
                step.status = StepStatus.FOLLOW_THROUGH
        self.steps.append(step)

    def _fails_in_short_chain(self, step: Step) -> bool:
        """Return True if `D_k <= D_(k-1) <= ... <= D_1` is refuted at the degenerate k = 1."""
        point = step.judgement.counterexample or {}
        is_short = any(point.get(size) == 1 for size in self.context.sizes)
        return is_short and bool(_ELIDED_LINKS.search(step.clause.segment.text))

    def _is_template(self, statement: Formula) -> bool:
        """Return True if `statement` has starred unknowns, as the form `J* + (c - c*)^2/2` has."""
        strays = get_stray_symbols(statement.node, self.context)
        return bool(self.goal and strays) and all(name.endswith("*") for name in strays)

    def _holds_in_case(self, step: Step, statement: Formula) -> bool:
        clause = step.clause
        # In "u = v if x > 0" the supposition comes last.
        cases = (
            [
                (each.statement.node, True)
                for each in self.clauses[self.clauses.index(clause) + 1 :]
                if each.sentence == clause.sentence
                and each.statement
                and (each.is_supposition or self.is_about_indices(each.statement))
                and not (
                    self.is_about_indices(each.statement)
                    and len(each.statement.node.free_symbols) < 2
                )
            ]
            if clause in self.clauses
            else []
        )
        is_point = isinstance(self.case, nodes.Relation) and self.case.sign == "="
        is_same_row = self.case_sentence is not None and self.case_sentence[0] == clause.sentence[0]
        # A chosen point must not excuse a later slip in the main chain.
        if self.case and (
            is_same_row or not is_point or not (step.is_anchored and step.claimed.node.free_symbols)
        ):
            cases.append((self.case, self.case_sentence == clause.sentence))
        # An index range does not end the inequality that was supposed before it.
        if self.suppositions and self.is_about_indices(self.suppositions[-1].statement or TRUTH):
            cases += [
                (each.statement.node, False)
                for each in self.suppositions
                if each.statement
                and "=" not in each.signs
                and not self.is_about_indices(each.statement)
            ][-1:]
        for case, is_same_sentence in cases[-4:]:
            judgement = self.checker.judge_nodes(case, "=>", statement.node)
            if self.checker.is_satisfiable(case):
                if judgement.holds:
                    step.case = case
                    return True
            elif is_same_sentence or not self.checker.is_satisfiable(statement.node):
                return True  # A proof by contradiction.
        return self.is_indirect

    def _is_stationary_condition(self, step: Step) -> bool:
        """Return True for the last link of `J'(c) = c - 4 = 0`, an equation to be solved."""
        return (
            bool(self.goal)
            and self.spec.goal_sign == step.sign == "="
            and step.claimed.node == nodes.ZERO
            and not step.is_anchored
        )

    def _is_comment_on_result(self, step: Step) -> bool:
        """Return True for a condition such as `c eta < 1` after an identity has been derived."""
        is_condition = step.sign != "=" or isinstance(step.given.node, nodes.Symbol)
        is_condition |= (  # A boundary case such as `c eta = 1`.
            isinstance(step.given.node, nodes.Multiply)
            and all(isinstance(each, nodes.Symbol) for each in step.given.node.factors)
            and isinstance(step.claimed.node, nodes.Number)
        )
        return (
            bool(self.result)
            and is_condition
            and not (
                step.is_anchored
                and self.spec.goal_sign != "="
                and step.claimed.node != nodes.ZERO
                and step.clause.segment.row_index not in self.document.rows_with_prose
            )
        )

    def _follows_false_step(self, step: Step, statement: Formula) -> bool:
        for earlier in self.get_steps(StepStatus.FALSE)[-2:]:
            if "=>" in (earlier.sign, step.sign):
                continue
            # A restated conclusion, or the second link that one miscopied line breaks.
            if self.checker.is_related(earlier.claimed, "=", step.claimed) or (
                self.checker.is_related(earlier.claimed, "=", step.given)
                and self.checker.is_related(
                    earlier.given, step.sign if earlier.sign == "=" else earlier.sign, step.claimed
                )
            ):
                return True
            is_side_calculation = not earlier.is_anchored and step.is_anchored
            if is_side_calculation and not self.get_steps(StepStatus.FOLLOW_THROUGH):
                return True
            if self.checker.is_related(
                make_relation(earlier.given, earlier.sign, earlier.claimed), "=>", statement
            ):
                return True
        return False

    def _verify_ending(self) -> None:
        """Judge a final expression that the answer presents as its result without a relation."""
        if not (self.start and self.goal) or self.spec.is_proof or self.result:
            return
        symbols = set(self.goal.node.free_symbols)
        endings = [(clause, clause.sides[0], clause.sides[0]) for clause in self.mentions]
        endings += [
            (chain.clause, chain.head, chain.tail)
            for chain in self.chains
            if chain.clause and not chain.is_anchored
        ]
        endings = [
            ending
            for ending in endings
            if symbols <= set(ending[2].node.free_symbols)
            and not ending[0].segment.is_aside
            and not (ending[0].row_prose and isinstance(ending[2].node, nodes.Symbol))
            and not self.find_violation(ending[2])
        ]
        if not endings:
            return
        clause, head, tail = max(
            endings, key=lambda ending: ending[2].line_number * 1000 + self.clauses.index(ending[0])
        )
        self.record_result(tail)
        for stated, _head, value in endings[-4:]:
            if not self.result and stated in self.mentions and not self.get_steps(StepStatus.FALSE):
                self.record_result(value)  # The answer goes on to comment on it.
        question_names = self.spec.context.scope.names
        is_last = tail.line_number == self.clauses[-1].line_number
        if (
            not self.result
            and is_last
            and not self.get_steps(StepStatus.FALSE)
            and (symbols or head is tail)
            and not (isinstance(head.node, nodes.Definition) and head.node.name in question_names)
        ):
            step = self.checker.judge_step(clause, self.start, self.spec.goal_sign, head)
            if step.status is StepStatus.FALSE:
                self.steps.append(step)
