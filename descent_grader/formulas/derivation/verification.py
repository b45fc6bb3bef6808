"""What the verifiers of values and of statements share: chains, cases and the result."""

from dataclasses import dataclass, replace

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation import connectives
from descent_grader.formulas.derivation.equations import INDEX_NAMES, get_stray_symbols
from descent_grader.formulas.derivation.parser import Clause, Document, Formula
from descent_grader.formulas.derivation.result_forms import compute_key, find_result_violation
from descent_grader.formulas.derivation.specification import INEQUALITIES, DerivationSpec
from descent_grader.formulas.derivation.steps import (
    ClaimChecker,
    Step,
    StepStatus,
)
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.tree import find_nodes


@dataclass(eq=False)
class Chain:
    head: Formula
    tail: Formula
    clause: Clause | None
    """The clause that holds `head`; None for the question's start."""
    is_anchored: bool
    """Whether `head` equals the question's start."""
    sign: str = "="
    """The relation of `head` to `tail`, or "" if the links point both ways."""


class Verifier:
    """Judges the clauses of `document` in order, and finds the result among them."""

    def __init__(self, document: Document, spec: DerivationSpec) -> None:
        self.document, self.spec, self.context = document, spec, document.context
        self.checker = ClaimChecker(document.context)
        self.start, self.goal = self.bind_text(spec.start), self.bind_text(spec.goal)
        self.clauses = list(document.clauses.values())
        self.steps: list[Step] = []
        self.chains: list[Chain] = []
        self.mentions: list[Clause] = []
        """The bare expressions that are part of no chain."""
        self.result: Formula | None = None
        self.has_gap = False
        """Whether a clause could not be read."""
        self.unjudged_symbols: set[str] = set()
        """The symbols that nothing defines, in the relations that were skipped for having them."""
        self.case: Node | None = None
        """What the answer has last supposed."""
        self.case_sentence: tuple[int, int] | None = None
        self.suppositions: list[Clause] = []
        self.is_indirect = False
        """Whether the answer has supposed that the goal is false."""

    def bind_text(self, text: str) -> Formula | None:
        if not text:
            return None
        syntax = self.spec.parse_text(text)
        bind = self.context.bind_predicate if self.spec.is_logical else self.context.bind
        return Formula(syntax, bind(syntax), 0)

    def skip_unreadable(self, clause: Clause) -> None:
        """Break the chain at `clause`, so that the next link is not judged against an older one."""
        if clause in self.document.unreadable_clauses:
            self.chains.clear()
            self.has_gap = True

    def skip_generic(self, clause: Clause, statement: Formula) -> None:
        if not clause.is_remark:
            self.unjudged_symbols |= get_stray_symbols(statement.node, self.context)

    def find_undefined_symbols(self, step: Step) -> list[str]:
        """Return the symbols of `step` whose meaning, if they have one, is given only in words."""
        sides = (step.given.node, step.claimed.node) if self.goal else ()
        return sorted(name for side in sides for name in get_stray_symbols(side, self.context))

    def list_boundary_equations(self) -> list[Formula]:
        """Return the working that finds where the start, an inequality, is an equation."""
        start = self.start.node if self.start else None
        if not (self.result and isinstance(start, nodes.Relation) and start.sign in INEQUALITIES):
            return []
        boundary = replace(start, sign="=")
        equations = [
            clause.statement
            for clause in self.clauses
            if clause.statement and ast.get_signs(clause.statement.syntax) == ("=",)
        ]
        return [
            each
            for each in equations[:6]
            if self.find_violation(each)
            and compute_key(each.node) != compute_key(boundary)
            and self.checker.judge_nodes(boundary, "<=>", each.node).holds
        ]

    def get_steps(self, status: StepStatus) -> list[Step]:
        return [step for step in self.steps if step.status is status]

    def find_violation(self, formula: Formula) -> str | None:
        """Return why `formula`, whatever its value, does not have the form of a result."""
        return find_result_violation(formula.node, self.spec, self.context)

    def record_result(self, formula: Formula) -> None:
        if self.goal and not self.spec.is_proof:
            sign = "<=>" if self.spec.is_logical else "="
            for reading in self.checker.list_readings(formula):
                if (
                    not self.find_violation(reading)
                    and not self._has_open_choice(reading)
                    and self.checker.judge_nodes(
                        self.goal.node, sign, reading.node, needs_proof=True
                    ).holds
                ):
                    self.result = reading
                    return

    def _has_open_choice(self, formula: Formula) -> bool:
        """Return True if `formula` has a root that the assumptions exclude and no word rejects."""
        return (
            isinstance(formula.node, nodes.Or)
            and not connectives.REFUTATION.search(self.document.prose)
            and not all(map(self.checker.is_satisfiable, formula.node.operands[:4]))
        )

    def is_about_indices(self, formula: Formula) -> bool:
        """Return True for a statement such as `k = 0` or `N >= 1`, which only names a range."""
        names = set(formula.node.free_symbols)
        has_arrays = bool(self.context.scope.shapes)
        return has_arrays and bool(names) and names <= INDEX_NAMES | set(self.context.sizes)

    def is_generic(self, formula: Formula) -> bool:
        """Return True if `formula` quotes a general rule, in letters of its own."""
        # In d/dr (r^2) = 2r, r stands for any number and not for the question's array.
        variables = {
            ast.get_text(each.variable) for each in find_nodes(ast.Derivative, formula.syntax)
        }
        scope = self.context.scope
        is_array_rule = any(
            scope.is_array(scope.definitions[name]) for name in variables & scope.definitions.keys()
        )
        # After f(t) = t^2, a relation in t is about the domain of f.
        parameters = {name for each in scope.functions.values() for name in each.parameters}
        strays = (parameters - self.spec.context.scope.names) & set(formula.node.free_symbols)
        strays |= get_stray_symbols(formula.node, self.context)
        return bool(self.goal and (is_array_rule or strays))

    def continue_chain(self, clause: Clause) -> tuple[Chain, Step | None]:
        """Return the chain that `clause`, which starts with a sign, continues, and that step."""
        first, subject = clause.sides[0], clause.row_prose
        has_subject = subject[-1:].isalpha() and not connectives.CONSEQUENCE.search(subject)
        chains = [
            each
            for each in self.chains[::-1]
            if clause.is_remark or not (each.clause and each.clause.is_remark)
        ]
        if (
            clause.starts_row
        ):  # A side calculation at the end of a row does not take over the chain.
            chains.sort(
                key=lambda each: bool(
                    each.clause and not each.clause.starts_row and not each.is_anchored
                )
            )
        chains = chains[:3]
        if has_subject and chains and clause.leading_sign != "=":
            # "This is at most ..." names the last value, if that makes a real step.
            step = self.checker.judge_step(clause, chains[0].tail, clause.leading_sign, first)
            if step.status is StepStatus.TRUE and step.given.node.children and not clause.is_remark:
                return chains[0], step
        if (
            self.start
            and not self.spec.is_logical
            and (has_subject or not any(each.is_anchored for each in self.chains))
        ):
            position = 0 if has_subject else len(chains)
            chains.insert(position, Chain(self.start, self.start, None, is_anchored=True))
        if has_subject and (side := self._find_named_side(clause)):
            chain = Chain(side, side, clause, is_anchored=False)
            return chain, self.checker.judge_step(clause, side, "=", first)
        steps = []
        for chain in chains:
            steps.append(self.checker.judge_step(clause, chain.tail, clause.leading_sign, first))
            if steps[-1].status is StepStatus.TRUE:
                return chain, steps[-1]
            if chain.is_anchored and not has_subject:
                break
        if (
            not steps
            or (self.has_gap and not chains[0].clause)
            or (has_subject and not (self._refers_to_start(subject)))
            or clause.is_remark
        ):
            return self.begin_chain(clause), None  # The left-hand side is only described in words.
        return chains[0], steps[0]

    def _find_named_side(self, clause: Clause) -> Formula | None:
        """Return the side of the start that "LHS = ..." expands, before any other statement."""
        start = self.start
        is_opening = all(step.sign == "=" for step in self.steps) and not self.case
        if not (start and isinstance(start.node, nodes.Relation) and is_opening):
            return None
        sides = zip(start.syntax.children, start.node.children, strict=True)
        for words, (syntax, node) in zip(
            (connectives.LEFT_SIDE, connectives.RIGHT_SIDE), sides, strict=True
        ):
            is_expansion = set(node.free_symbols) == set(clause.sides[0].node.free_symbols)
            if words.fullmatch(clause.row_prose) and clause.leading_sign == "=" and is_expansion:
                return Formula(syntax, node, 0)
        return None

    def _refers_to_start(self, subject: str) -> bool:
        if any(step.is_anchored and step.clause.row_prose == subject for step in self.steps):
            return not self.spec.is_logical  # The same label has stood for the start before.
        # An answer that also names a right-hand side may speak of any of its relations.
        is_ambiguous = self.spec.is_logical or connectives.RIGHT_SIDE.search(self.document.prose)
        return bool(connectives.PRONOUN.search(subject)) and not is_ambiguous

    def begin_chain(self, clause: Clause) -> Chain:
        head = clause.sides[0]
        is_anchored = bool(
            self.start
            and not self.spec.is_logical
            and self.checker.is_related(self.start, "=", head)
        )
        return Chain(head, head, clause, is_anchored)

    def select_chain(self, chain: Chain) -> None:
        self.chains = [*(each for each in self.chains if each is not chain), chain]

    def is_continued(self, clause: Clause) -> bool:
        """Return True if the next clause outside the asides starts with a sign."""
        later = self.clauses[self.clauses.index(clause) + 1 :]
        following = next((each for each in later if not each.segment.is_aside), None)
        return bool(following and following.leading_sign and not clause.segment.is_aside)
