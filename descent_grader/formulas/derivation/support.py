"""Mark a proof by the support of its steps: the least set of premises that makes a step true.

A proof is complete when it reaches the goal, and no inequality needs two premises that the proof
has not already applied. Padding cannot shrink a support, so it earns nothing.
"""

from dataclasses import dataclass, replace
from itertools import product

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.bounds import (
    NEGATIONS,
    Bound,
    BoundChecker,
    Premises,
    make_slack,
    make_statement,
    orient_bound,
)
from descent_grader.formulas.derivation.equations import INDEX_NAMES
from descent_grader.formulas.derivation.parser import Formula
from descent_grader.formulas.derivation.result_forms import (
    compute_key,
    contains_whole,
    inline_definitions,
)
from descent_grader.formulas.derivation.steps import Step, StepStatus
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import Syntax
from descent_grader.formulas.tree import find_nodes, walk_tree

_UNCONDITIONAL = (StepStatus.TRUE, StepStatus.FOLLOW_THROUGH)
_THEOREM = "#theorem"
"""The premise that `via` stands for."""


@dataclass
class ProofReport:
    is_complete: bool
    is_goal_stated: bool
    progress: float
    """The share of the premises that have been applied."""
    leap: Step | None
    """The first step that needs more detail."""
    has_own_idea: bool
    """Whether a true inequality needs no premise, or the proof argues under a supposition."""
    is_undecided: bool
    has_own_working: bool
    """Whether a true step is neither a copy of a premise nor a rearrangement of the goal."""


class ProofAnalyzer(BoundChecker):
    def __init__(self, verifier: Verifier) -> None:
        super().__init__(verifier)
        assert verifier.goal
        self.goal_value = verifier.goal
        self.lemmas = [self.parse_lemma(text) for text in self.spec.via]
        self.bounds: list[Bound] = []
        """The inequalities that the proof has established."""
        self.weights: dict[str, float] = {}
        """How far each premise has been applied, from 0 to 1."""
        self.substituted: set[str] = set()
        """The equations among the premises that later steps may use freely."""
        self.runs: dict[Syntax, tuple[Formula, str, Premises]] = {}
        """The head, relation and support of each run of established links, by its last side."""
        self.worked_steps: list[tuple[Step, Premises]] = []
        """The established inequalities as they were written, with their supports."""
        self.has_own_idea = self.has_prepared_premise = False

    def analyze(self) -> ProofReport:
        leaps, is_after_slip = list[Step](), False
        steps = [step for step in self.verifier.steps if step.sign != "=>"]
        steps += self._list_contrapositives()
        for step in steps:
            is_after_slip |= step.status is StepStatus.FALSE
            bound = self._establish_step(
                step, 0.5 if is_after_slip or (leaps and not leaps[-1].clause.prose_before) else 1
            )
            if not bound and step.status is StepStatus.TRUE:
                leaps.append(step)
            if bound:
                self._extend_run(step, bound)
        self._apply_substituted_theorem(steps)
        if not is_after_slip:
            # A proof that works backwards states each inequality before the one that justifies it.
            leaps = [step for step in leaps[::-1] if not self._establish_step(step, 1)][::-1]
        self.has_own_idea |= bool(self.verifier.get_steps(StepStatus.CONDITIONAL))
        self.has_own_idea |= any(step.clause.is_supposition for step in leaps) and bool(
            self.weights
        )
        # The claim may be announced before it is proved.
        if leaps and leaps[0] is steps[0] and len(steps) > 1 and leaps[0].clause.prose_before:
            leaps.pop(0)
        applied = sum(self.weights.values()) or self.has_prepared_premise / 2
        progress = applied / (len(self.premises) + bool(self.lemmas))
        sides = [x for y in steps if y.status is StepStatus.TRUE for x in (y.given, y.claimed)]
        is_stated = any(self.checker.is_related(self.goal_value, "=", side) for side in sides[::-1])
        return ProofReport(
            self._is_complete(steps, is_stated) or self._has_certificate(sides),
            is_stated,
            progress,
            next(iter(leaps), None),
            self.has_own_idea,
            self.is_undecided,
            any(self._is_own_working(step) for step in steps if step.status in _UNCONDITIONAL),
        )

    def _is_own_working(self, step: Step) -> bool:
        bound = orient_bound(step.given, step.sign, step.claimed)
        if self.lemmas or len(self.premises) < 2:
            return True  # The goal can then be a rearrangement of the only premise.
        context, was_undecided = self.build_context(frozenset()), self.is_undecided
        if bound.sign == "=":
            sides = bound.lower.node, bound.upper.node
            is_restatement = (
                contains_whole(*sides)
                or contains_whole(*sides[::-1])
                or any(isinstance(x, nodes.Definition) and x.value in sides for x in sides)
                or self._only_rewrites_goal(bound)
            )
        elif self.is_true(context, make_slack(bound), "=", make_slack(self.goal)):
            is_restatement = not self.is_sum_of_premises(replace(bound, support=self.premises))
        else:
            is_restatement = any(
                self.is_true(context, premise.lower.syntax, "=", bound.lower.syntax)
                and self.is_true(context, premise.upper.syntax, "=", bound.upper.syntax)
                for premise in map(self.parse_lemma, sorted(self.premises - self.equations))
            )
        self.is_undecided = was_undecided
        return not is_restatement

    def _only_rewrites_goal(self, identity: Bound) -> bool:
        """Return True if `identity` is the goal's value, padded with symbols that cancel."""
        symbols = nodes.get_free_symbols(identity.lower.node, identity.upper.node)
        return not set(symbols) <= set(self.goal_value.node.free_symbols) and self.is_true(
            self.build_context(frozenset()), identity.lower.syntax, "=", self.goal_value.syntax
        )

    def _list_contrapositives(self) -> list[Step]:
        """Return a proof by contradiction as a direct one: each supposed inequality, negated."""
        verifier = self.verifier
        if not connectives.REFUTATION.search(verifier.document.prose):
            return []
        links = [
            (clause, clause.sides[0], clause.signs[0], clause.sides[1])
            for clause in verifier.suppositions
            if len(clause.signs) == 1 and not verifier.is_about_indices(clause.sides[0])
        ]
        for step in verifier.get_steps(StepStatus.CONDITIONAL):
            links.append((step.clause, step.given, step.sign, step.claimed))
            if step.clause.sides and step.clause.sides[0].syntax != step.given.syntax:
                links.append((step.clause, step.clause.sides[0], step.sign, step.claimed))
        steps = [
            self.checker.judge_step(clause, left, NEGATIONS[sign], right)
            for clause, left, sign, right in links[:-13:-1]
            if sign in NEGATIONS
        ]
        return [step for step in steps if step.status is StepStatus.TRUE]

    def _apply_substituted_theorem(self, steps: list[Step]) -> None:
        """Establish a lemma if the proof bounds a part of one side, and goes on from the other."""
        if not self.lemmas or _THEOREM in self.weights:
            return
        for lemma, bound in product(self.lemmas, [x for x in self.bounds if not x.support][:4]):
            key = compute_key(bound.lower.node)
            if key not in map(compute_key, walk_tree(lemma.lower.node)):
                continue
            value = _replace_part(lemma.lower.node, key, bound.upper.node)
            is_instance = self.checker.judge_nodes(value, "=", lemma.upper.node).holds
            if not is_instance or self.is_equal(lemma.upper, self.goal.upper):
                continue
            sides = [x for y in steps if y.status is StepStatus.TRUE for x in (y.given, y.claimed)]
            if any(self.is_equal(lemma.upper, side) for side in sides):
                self.weights[_THEOREM] = 1
                self.bounds.append(lemma)
                return

    def _establish_step(self, step: Step, weight: float) -> Bound | None:
        """Return the bound of a true step, unless it leaps over the argument."""
        bound = orient_bound(step.given, step.sign, step.claimed)
        if step.case and INDEX_NAMES.intersection(step.case.free_symbols):
            # A bound for a range of indices is work, but no fact for every index.
            self.worked_steps.append((step, self.find_support(bound, step.case)))
        if step.status is not StepStatus.TRUE:
            return None
        bound = replace(bound, support=self.find_support(bound))
        if len(bound.support) == 1:
            bound = replace(bound, is_quotation=self.is_quotation(bound))
        # An equation such as max(u, v) = v can hide an inequality.
        is_inequality = bound.sign != "=" or not bound.support <= self.equations
        if is_inequality:
            if not bound.support:
                self._apply_theorem(bound)
            elif not (self._is_justified(bound, self.premises) or self._builds_on_work(bound)):
                return None
            self.bounds.append(bound)
            self.worked_steps.append((step, bound.support))
        is_used = not bound.is_quotation or step.is_anchored or self.shares_side(bound, self.goal)
        # A premise that is quoted and then transformed has been prepared for use.
        self.has_prepared_premise |= bound.is_quotation and any(
            each.support == bound.support and not self.shares_side(each, bound)
            for each in self.bounds[-3:-1]
        )
        for premise in bound.support:
            share = weight * (1 if not bound.is_quotation else 0.5 if is_used else 0)
            self.weights[premise] = max(self.weights.get(premise, 0), share)
            if not is_inequality and is_used:
                self.substituted.add(premise)
        return bound

    def _extend_run(self, step: Step, bound: Bound) -> None:
        """Establish the relation between the two ends of a run of established links."""
        run = self.runs.get(step.given.syntax)
        if not run or {run[1][0], step.sign[0]} == {"<", ">"}:
            self.runs[step.claimed.syntax] = step.given, step.sign, bound.support
            return
        head, sign, support = run
        sign, support = step.sign if sign == "=" else sign, support | bound.support
        if sign != "=":
            whole = replace(orient_bound(head, sign, step.claimed), support=support)
            if self.lemmas and not support:
                self._apply_theorem(whole)
            self.bounds.append(
                replace(whole, is_quotation=len(support) == 1 and self.is_quotation(whole))
            )
        self.runs[step.claimed.syntax] = head, sign, support

    def _builds_on_work(self, bound: Bound) -> bool:
        """Return True if `bound` says more than the goal, and needs one premise not yet worked."""
        worked = [support for step, support in self.worked_steps if self._is_own_working(step)]
        if self.lemmas or len(bound.support.difference(self.substituted, *worked)) > 1:
            return False
        if self._is_sum_of_work(bound):
            return True
        context, was_undecided = self.build_context(frozenset(self.equations)), self.is_undecided
        is_implied = self.is_true(context, make_statement(self.goal), "=>", make_statement(bound))
        is_new, self.is_undecided = not (is_implied or self.is_undecided), was_undecided
        return is_new

    def _is_sum_of_work(self, bound: Bound) -> bool:
        """Return True if `bound` adds up the last inequalities, one for each of its premises."""
        last_steps = {support: step for step, support in self.worked_steps if len(support) == 1}
        steps = [step for support, step in last_steps.items() if support <= bound.support]
        slacks = tuple(make_slack(orient_bound(x.given, x.sign, x.claimed)) for x in steps)
        return len(steps) == len(bound.support) > 1 and self.is_true(
            self.build_context(frozenset()), ast.Add(slacks), "=", make_slack(bound)
        )

    def _has_certificate(self, sides: list[Formula]) -> bool:
        """Return True if the goal's slack is written as terms that each need only one premise."""
        document = self.verifier.document
        has_claim = any(side.node == nodes.ZERO for side in sides) or any(
            words.search(document.prose)
            for words in (connectives.SIGN_CLAIM, connectives.CONCLUSION)
        )
        if self.lemmas or not has_claim:
            return False
        context, slack = self.build_context(frozenset(self.equations)), make_slack(self.goal)
        zero, was_undecided = Formula(ast.ZERO, nodes.ZERO, 0), self.is_undecided
        for side, sign in product(list(dict.fromkeys(sides))[:-7:-1], ("<=", ">=")):
            difference = slack if sign == "<=" else ast.Negate(slack)
            if self.is_true(context, difference, "=", side.syntax):
                syntax = ast.strip_groups(side.syntax)
                terms = syntax.terms if isinstance(syntax, ast.Add) else (syntax,)
                bounds = (orient_bound(zero, sign, replace(side, syntax=term)) for term in terms)
                if len(terms) <= 6 and all(map(self.needs_one_premise, bounds)):
                    return True
        self.is_undecided = was_undecided
        return False

    def _apply_theorem(self, bound: Bound) -> None:
        """Record an inequality that is true without any premise."""
        if self.verifier.is_generic(bound.lower) or self.checker.is_related(
            bound.lower, "=", bound.upper
        ):
            return
        if any(
            self.is_true(self.build_context(frozenset()), make_slack(lemma), "=", make_slack(bound))
            for lemma in self.lemmas
        ):
            self.weights[_THEOREM] = 1
        elif not any(
            self.checker.is_related(side, "=", end)
            for side, end in ((bound.lower, self.goal.upper), (bound.upper, self.goal.lower))
        ) and all(side.node.children for side in (bound.lower, bound.upper)):
            self.has_own_idea = True

    def _is_justified(self, bound: Bound, allowed: Premises) -> bool:
        """Return True if `bound` follows from the work so far and at most one `allowed` premise."""
        free = frozenset(self.substituted)
        remaining = bound.support - free
        if self.lemmas and _THEOREM not in self.weights and not bound.is_quotation:
            # Such a step may hide the theorem, unless it stays on one side of a lemma.
            return any(
                self.is_equal(lemma.upper, bound.lower) or self.is_equal(lemma.lower, bound.upper)
                for lemma in self.lemmas
            )
        if remaining <= allowed and (len(remaining) <= 1 or self.is_sum_of_premises(bound)):
            return True
        for extra in [frozenset([premise]) for premise in sorted(allowed & remaining)] or [
            frozenset[str]()
        ]:
            context = self.build_context(free | extra)
            useful = [each for each in self.bounds if each.support - free - extra]
            for earlier in useful[:-7:-1]:
                is_usable = (
                    not earlier.is_quotation
                    or _adds_terms(earlier, bound)
                    or self.shares_side(earlier, bound)
                )
                if (
                    is_usable
                    and remaining <= earlier.support | extra
                    and self.follows_from([earlier], bound, context)
                ):
                    return True
            derived = [each for each in useful if not each.is_quotation][-4:]
            covered = extra.union(*(each.support for each in derived))
            if (
                len(derived) > 1
                and remaining <= covered
                and self.follows_from(derived, bound, context)
            ):
                return True
        return False

    def _is_complete(self, steps: list[Step], is_stated: bool) -> bool:
        if self.lemmas and _THEOREM not in self.weights:
            return False
        context = self.build_context(frozenset(self.substituted))
        if any(
            self.is_true(context, self.goal.lower.syntax, "=", bound.lower.syntax)
            and self.is_true(context, self.goal.upper.syntax, "=", bound.upper.syntax)
            for bound in self.bounds[::-1]
        ):
            is_unfinished = self._omits_goal_term(steps)
            self.is_undecided |= is_unfinished
            return not is_unfinished
        # The last inference may be left to the reader, or the goal may have been stated first.
        goal = replace(self.goal, support=self.find_support(self.goal))
        prose = self.verifier.document.prose
        is_concluded = connectives.CONCLUSION.search(prose) or connectives.RIGHT_SIDE.search(prose)
        if (is_stated or is_concluded) and steps[1:] and self._is_reduced_to_bound(goal):
            return True
        if self.lemmas and not is_stated:
            context = self.build_context(frozenset())
            return any(
                self.follows_from([replace(bound, is_quotation=False)], goal, context)
                for bound in self.bounds[:-5:-1]
                if bound.support and (not bound.is_quotation or self.shares_side(bound, goal))
            )
        equations = frozenset(self.equations)
        if is_stated or not self._ends_with_conclusion():
            if self._is_justified(goal, equations.union(self.weights if is_stated else ())):
                return True
            # The last premise may be applied in words.
            self.is_undecided |= bool(self.weights) and self._ends_with_conclusion()
            return False
        # "Rearranging gives the result" states the goal in words.
        if not self._is_justified(goal, equations.union(self.weights)):
            return False
        has_derived_bound = any(each.support and not each.is_quotation for each in self.bounds)
        self.is_undecided |= not has_derived_bound
        return has_derived_bound

    def _omits_goal_term(self, steps: list[Step]) -> bool:
        """Return True if the proof stops before the algebra that gives a norm in the goal."""
        sides = [side.node for step in steps for side in (step.given, step.claimed)]
        written = set(map(compute_key, find_nodes(nodes.Call, *map(inline_definitions, sides))))
        calls = find_nodes(nodes.Call, self.goal_value.node)
        expected = {compute_key(x) for x in calls if isinstance(x.children[0], nodes.Add)}
        return (
            not expected <= written
            and not connectives.RIGHT_SIDE.search(self.verifier.document.prose)
            and not self._ends_with_conclusion()
        )

    def _ends_with_conclusion(self) -> bool:
        document = self.verifier.document
        indices = (index for index, clause in document.clauses.items() if not clause.is_remark)
        ending = document.segments[max(indices, default=0) + 1 :]
        return any(connectives.CONCLUSION.search(segment.text) for segment in ending)

    def _is_reduced_to_bound(self, goal: Bound) -> bool:
        """Return True if an established bound is `goal` with the equations substituted."""
        context = self.build_context(frozenset(self.equations))
        return any(
            self.follows_from([bound], goal, context)
            for bound in self.bounds[:-7:-1]
            if not bound.is_quotation
            and goal.support - self.equations <= bound.support
            and INDEX_NAMES.isdisjoint(nodes.get_index_symbols(bound.lower.node, bound.upper.node))
        )


def _adds_terms(earlier: Bound, later: Bound) -> bool:
    """Return True if a side of `later` is that side of `earlier` with further terms."""

    def get_term_keys(side: Formula) -> set[object]:
        return set(
            map(compute_key, side.node.terms if isinstance(side.node, nodes.Add) else [side.node])
        )

    pairs = (earlier.lower, later.lower), (earlier.upper, later.upper)
    return any(get_term_keys(first) < get_term_keys(second) for first, second in pairs)


def _replace_part(node: Node, key: object, value: Node) -> Node:
    if compute_key(node) == key:
        return value
    return node.map_children(lambda child: _replace_part(child, key, value))
