"""Judge inequalities with some of a question's premises left out."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation.equations import INDEX_NAMES
from descent_grader.formulas.derivation.parser import Formula
from descent_grader.formulas.derivation.verification import Verifier
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import Syntax
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.tree import find_nodes

type Premises = frozenset[str]

NEGATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Bound:
    """`lower <= upper`, or `lower = upper` if `sign` is "="."""

    lower: Formula
    sign: str
    upper: Formula
    support: Premises = frozenset()
    is_quotation: bool = False
    """Whether it only restates a premise, or one instance of it."""


class BoundChecker:
    def __init__(self, verifier: Verifier) -> None:
        assert verifier.start and verifier.goal
        self.verifier, self.checker, self.spec = verifier, verifier.checker, verifier.spec
        self.premises = frozenset(self.spec.premises)
        self.equations = set(filter(re.compile("[^<>≤≥]+=[^<>≤≥]+").fullmatch, self.premises))
        self.goal = orient_bound(verifier.start, self.spec.goal_sign, verifier.goal)
        self.is_undecided = False

    def parse_lemma(self, text: str) -> Bound:
        syntax = self.spec.parse_text(text)
        left, right = (
            Formula(side, self.verifier.context.bind(side), 0) for side in syntax.children
        )
        return orient_bound(left, ast.get_signs(syntax)[0], right)

    def needs_one_premise(self, bound: Bound) -> bool:
        return any(self.is_true_under(frozenset([each]), bound) for each in self.spec.premises)

    def build_context(self, premises: Premises) -> AssumptionContext:
        return self.spec.build_context(self.verifier.document.definitions, self.premises - premises)

    def is_true(
        self, context: AssumptionContext, given: Syntax, sign: str, claimed: Syntax
    ) -> bool:
        bind = context.bind_predicate if sign == "=>" else context.bind
        try:
            judgement = self.checker.judge_nodes(bind(given), sign, bind(claimed), context)
        except ParseError:
            return False
        self.is_undecided |= judgement.outcome == "undecided" and not judgement.is_vacuous
        return judgement.holds

    def is_true_under(self, premises: Premises, bound: Bound, case: Node | None = None) -> bool:
        context = self.build_context(premises)
        if case:
            statement = context.bind_predicate(make_statement(bound))
            return self.checker.judge_nodes(case, "=>", statement, context).holds
        return self.is_true(context, bound.lower.syntax, bound.sign, bound.upper.syntax)

    def find_support(self, bound: Bound, case: Node | None = None) -> Premises:
        for size in range(min(len(self.premises), 2)):
            for subset in map(frozenset, combinations(self.spec.premises, size)):
                if self.is_true_under(subset, bound, case):
                    return subset
        support = self.premises
        for premise in self.spec.premises:
            if len(support) > 2 and self.is_true_under(support - {premise}, bound, case):
                support -= {premise}
        return support

    def is_quotation(self, bound: Bound) -> bool:
        """Return True if `bound` is equivalent to an instance of its one premise."""
        statement = make_statement(bound)
        was_undecided, context = self.is_undecided, self.build_context(frozenset())
        with suppress(ParseError):
            premise = self.spec.parse_text(min(bound.support))
            subscripts = [
                each.subscript
                for each in find_nodes(ast.Subscript, statement, skip=ast.BigOperator)
            ]
            instances = dict.fromkeys(
                [premise, *(_substitute_index(premise, each) for each in subscripts[:3])]
            )
            is_quotation = any(self.is_true(context, statement, "=>", each) for each in instances)
            self.is_undecided = was_undecided
            return is_quotation
        return False

    def is_equal(self, first: Formula, second: Formula) -> bool:
        """Return True if the two are equal without any premise that is an inequality."""
        context = self.build_context(frozenset(self.equations))
        return self.is_true(context, first.syntax, "=", second.syntax)

    def shares_side(self, first: Bound, second: Bound) -> bool:
        pairs = [(first.lower, second.lower), (first.upper, second.upper)]
        if first.sign == "=":
            pairs += [(first.upper, second.lower), (first.lower, second.upper)]
        return any(self.is_equal(left, right) for left, right in pairs)

    def is_sum_of_premises(self, bound: Bound) -> bool:
        """Return True if `bound` adds up its premises side by side, and is not just the goal."""
        texts = sorted(bound.support)
        signs = [ast.get_signs(self.spec.parse_text(text)) for text in texts]
        if any(len(each) != 1 or each[0] not in NEGATIONS for each in signs):
            return False
        premises, context = list(map(self.parse_lemma, texts)), self.build_context(frozenset())
        lower = ast.Add(tuple(each.lower.syntax for each in premises))
        upper = ast.Add(tuple(each.upper.syntax for each in premises))
        was_undecided = self.is_undecided
        is_sum = (
            self.is_true(context, lower, "=", bound.lower.syntax)
            and self.is_true(context, upper, "=", bound.upper.syntax)
            and not self.shares_side(bound, self.goal)
        )
        self.is_undecided = was_undecided
        return is_sum

    def follows_from(self, earlier: list[Bound], bound: Bound, context: AssumptionContext) -> bool:
        statements = list(map(make_statement, earlier))
        try:
            facts: list[Node] = list(map(context.bind_predicate, statements))
        except ParseError:
            return False
        is_termwise = not INDEX_NAMES.isdisjoint(nodes.get_index_symbols(*facts))
        if len(earlier) == 1 and not is_termwise:
            if self.is_true(context, make_slack(earlier[0]), "<=", make_slack(bound)):
                return True
            if earlier[0].is_quotation:
                return False
        # As assumptions, the earlier bounds hold for every index, and are sampled where tight.
        assumed = context.with_facts((*context.facts, *facts))
        return (
            is_termwise
            or self.is_true(
                context, ast.join_items(ast.And, statements), "=>", make_statement(bound)
            )
        ) and self.is_true(assumed, bound.lower.syntax, bound.sign, bound.upper.syntax)


def orient_bound(given: Formula, sign: str, claimed: Formula) -> Bound:
    return (
        Bound(claimed, "<=", given)
        if sign[0] == ">"
        else Bound(given, "=" if sign == "=" else "<=", claimed)
    )


def make_statement(bound: Bound) -> Syntax:
    return ast.Chain((bound.lower.syntax, bound.upper.syntax), (bound.sign,))


def make_slack(bound: Bound) -> Syntax:
    return ast.make_difference(bound.upper.syntax, bound.lower.syntax)


def _substitute_index(syntax: Syntax, value: Syntax, in_subscript: bool = False) -> Syntax:
    if in_subscript and ast.get_text(syntax) in INDEX_NAMES:
        return value
    if isinstance(syntax, ast.Subscript):
        return ast.Subscript(syntax.base, _substitute_index(syntax.subscript, value, True))
    if isinstance(syntax, ast.BigOperator):
        return syntax
    return syntax.map_children(lambda child: _substitute_index(child, value, in_subscript))
