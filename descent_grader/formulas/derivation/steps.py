"""The steps of a derivation, and the budgeted checker that judges them."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import product

from descent_grader.formulas import nodes
from descent_grader.formulas.claims import judge_claim
from descent_grader.formulas.derivation.parser import Clause, Formula
from descent_grader.formulas.equivalence.budget import MAX_OPERATIONS
from descent_grader.formulas.equivalence.judgement import Claim, Judgement
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.semantics.normalization import normalize_node

_OPERATIONS_PER_CLAIM = 6000
"""Charged for a claim's fixed costs, which its own operation count leaves out."""
_MAX_UNPROVED_CLAIMS = 8
"""A failed proof takes longer than any search, so later claims are only sampled."""
TRUTH = Formula(ast.ONE, nodes.TRUE, 0)


class StepStatus(Enum):
    TRUE = auto()
    CONDITIONAL = auto()
    """True in the case that the answer has supposed."""
    FOLLOW_THROUGH = auto()
    """False only because an earlier step is."""
    FALSE = auto()
    FALSE_REMARK = auto()
    UNDECIDED = auto()


@dataclass(eq=False)
class Step:
    clause: Clause
    given: Formula
    sign: str
    claimed: Formula
    judgement: Judgement
    status: StepStatus = StepStatus.TRUE
    is_anchored: bool = False
    """Whether it belongs to a chain that begins with the question's start."""
    case: Node | None = None
    """The supposition under which a conditional step is true."""

    @property
    def line_number(self) -> int:
        return self.clause.line_number

    @property
    def is_problem(self) -> bool:
        return self.status in (StepStatus.FALSE, StepStatus.UNDECIDED)

    @property
    def is_valid(self) -> bool:
        return self.status in (StepStatus.TRUE, StepStatus.CONDITIONAL, StepStatus.FOLLOW_THROUGH)


@dataclass
class ClaimChecker:
    """Judges the claims about one answer, within one budget of operations."""

    context: AssumptionContext
    operations_left: int = 2 * MAX_OPERATIONS
    readings: dict[Formula, Formula] = field(default_factory=dict)
    """The alternative reading that made a step true, by the formula as first read."""
    _judgements: dict[tuple[AssumptionContext, Claim, bool], Judgement] = field(
        default_factory=dict
    )

    _unproved_count: int = 0

    @property
    def is_exhausted(self) -> bool:
        return self.operations_left <= 0

    def judge_nodes(
        self,
        given: Node,
        sign: str,
        claimed: Node,
        context: AssumptionContext | None = None,
        needs_proof: bool = False,
    ) -> Judgement:
        """Set `needs_proof` for what the answer asserts, and not for a hypothetical claim."""
        context = context or self.context
        given, claimed = normalize_node(given, context), normalize_node(claimed, context)
        if given == claimed and sign not in ("<", ">"):
            return Judgement("true", is_proved=True)
        needs_proof &= self._unproved_count < _MAX_UNPROVED_CLAIMS
        claim = Claim(given, sign, claimed, strict_shapes=False)
        key = context, claim, needs_proof or (context, claim, True) in self._judgements
        if key not in self._judgements:
            if self.is_exhausted:
                return Judgement("undecided")
            limit = MAX_OPERATIONS if self.operations_left > MAX_OPERATIONS else MAX_OPERATIONS // 3
            self._judgements[key] = judgement = judge_claim(context, claim, limit, needs_proof)
            self._unproved_count += needs_proof and judgement.holds and not judgement.is_proved
            self.operations_left -= judgement.operation_count + _OPERATIONS_PER_CLAIM
        return self._judgements[key]

    def judge_step(self, clause: Clause, given: Formula, sign: str, claimed: Formula) -> Step:
        """Return the step in the first reading in which it is true, or else as first read."""
        steps = []
        for left, right in product(self.list_readings(given), self.list_readings(claimed)):
            judgement = self.judge_nodes(left.node, sign, right.node, needs_proof=True)
            steps.append(Step(clause, left, sign, right, judgement))
            if judgement.holds:
                self.readings |= {a: b for a, b in ((given, left), (claimed, right)) if a != b}
                return steps[-1]
        is_false = all(step.judgement.outcome == "false" for step in steps)
        return replace(steps[0], status=StepStatus.FALSE if is_false else StepStatus.UNDECIDED)

    def is_related(self, given: Formula, sign: str, claimed: Formula) -> bool:
        pairs = product(self.list_readings(given), self.list_readings(claimed))
        return any(self.judge_nodes(left.node, sign, right.node).holds for left, right in pairs)

    def is_satisfiable(self, predicate: Node) -> bool:
        return self.judge_nodes(predicate, "=>", nodes.FALSE).outcome == "false"

    def list_readings(self, formula: Formula) -> list[Formula]:
        preferred = self.readings.get(formula, formula)
        return list(dict.fromkeys([preferred, formula, *formula.alternatives]))


def make_relation(left: Formula, sign: str, right: Formula) -> Formula:
    def combine(first: Formula, second: Formula) -> Formula:
        syntax = ast.Chain((first.syntax, second.syntax), (sign,))
        return Formula(syntax, nodes.Relation(first.node, sign, second.node), right.line_number)

    first, *others = (
        combine(*pair) for pair in product((left, *left.alternatives), (right, *right.alternatives))
    )
    return replace(first, alternatives=tuple(others[-2:]))


def join_statements(statements: list[Formula], is_disjunction: bool = False) -> Formula:
    if len(statements) == 1:
        return statements[0]

    def combine(parts: list[Formula]) -> Formula:
        syntax = (ast.Or if is_disjunction else ast.And)(tuple(part.syntax for part in parts))
        node = (nodes.Or if is_disjunction else nodes.And)(tuple(part.node for part in parts))
        return Formula(syntax, node, parts[-1].line_number)

    joined, other = combine(statements), combine([(x, *x.alternatives)[-1] for x in statements])
    return replace(joined, alternatives=(other,)) if other != joined else joined


def compose_signs(first: str, second: str) -> str:
    """Return the relation that two successive ones imply, or "" if there is none."""
    if "=" in (first, second):
        return second if first == "=" else first
    return min(first, second, key=len) if first and first[:1] == second[:1] else ""
