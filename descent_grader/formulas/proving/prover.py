"""Prove a claim that the search could not refute, or find the counterexample that it missed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from flint import fmpq

from descent_grader.formulas.equivalence.counterexample_search import compile_check
from descent_grader.formulas.equivalence.judgement import Claim, Judgement
from descent_grader.formulas.equivalence.sampling import get_sampler
from descent_grader.formulas.errors import EVALUATION_ERRORS
from descent_grader.formulas.nodes import (
    ForAll,
    get_free_symbols,
)
from descent_grader.formulas.numeric.points import Point
from descent_grader.formulas.numeric.scalars import Scalar
from descent_grader.formulas.proving import logic
from descent_grader.formulas.proving.instantiation import (
    instantiate_fact,
    instantiate_function_classes,
)
from descent_grader.formulas.proving.logic import Formula, compare_with_zero, conjoin, imply, negate
from descent_grader.formulas.proving.rational import ZERO, Rational, UnsupportedError
from descent_grader.formulas.proving.sign_analysis import is_implied_by_signs
from descent_grader.formulas.proving.smt import is_tractable, solve_formula
from descent_grader.formulas.proving.sums import SumRange
from descent_grader.formulas.proving.translation import Translator
from descent_grader.formulas.semantics.domain import Domain

QUERY_COST = 8000
TRANSLATED_NODE_COST = 40
"""In operations of the evaluator, so that a derivation's budget also bounds its proof attempts."""


class Prover:
    """Proves one claim, in stages of rising cost that share its translation."""

    def __init__(self, domain: Domain, claim: Claim) -> None:
        self.domain, self.claim = domain, claim
        self.translator = Translator(domain)
        self.names = get_free_symbols(claim.given, claim.claimed, *domain.facts)
        self.is_scalar = domain.array_sizes.keys().isdisjoint(self.names)
        self.premise, self.difference = logic.TRUE, ZERO
        self.goal: Formula | None = None
        """None until the claim is translated, and if it cannot be."""
        self.hypotheses: list[Formula] = []
        self.model: dict[int, Scalar] | None = None
        self.query_cost = 0

    @property
    def operation_count(self) -> int:
        return self.query_cost + TRANSLATED_NODE_COST * self.translator.node_count

    @cached_property
    def is_proved_by_algebra(self) -> bool:
        """Whether polynomial arithmetic and the signs of factors prove the claim, without Z3."""
        with suppress(UnsupportedError, *EVALUATION_ERRORS):
            goal = self._translate_claim()
            if goal == logic.TRUE:
                return True
            self._add_facts()
            self.goal = goal
            return is_implied_by_signs(goal, [*self.hypotheses, *self.translator.atoms.axioms])
        return False

    @cached_property
    def is_proved(self) -> bool:
        with suppress(UnsupportedError, *EVALUATION_ERRORS):
            return self.is_proved_by_algebra or (self.goal is not None and self._solve(self.goal))
        return False

    def strengthen_judgement(self, searched: Judgement) -> Judgement:
        """Prove or refute a claim that the search left "true" or "undecided"."""
        with suppress(UnsupportedError, *EVALUATION_ERRORS):
            if self.is_proved:
                # The search alone checks shapes, and a contradiction would prove anything.
                if searched.holds or (self.is_scalar and self._is_premise_satisfiable()):
                    return replace(searched, outcome="true", is_proved=True, is_vacuous=False)
            elif (point := self._confirm_model()) is not None:
                return Judgement("false", point, operation_count=searched.operation_count)
        return searched

    def _add_facts(self) -> None:
        translator = self.translator
        # A claim is about the elements that exist.
        for subscript, bounds in list(translator.subscript_bounds):
            spans = translator.sums.find_enclosing(translator.atoms.find_dependencies(subscript))
            self.hypotheses.append(imply(conjoin(span.membership for span in spans), bounds))
        self._add_hypotheses(translator.sums.list_telescoping_lemmas(self._evaluate_term))
        # Facts such as ∇f(u) = 0 add points, so the quantified ones come last.
        for fact in sorted(self.domain.facts, key=lambda fact: isinstance(fact, ForAll)):
            self._add_hypotheses(instantiate_fact(translator, fact))
        self._add_hypotheses(instantiate_function_classes(translator))

    def _solve(self, goal: Formula) -> bool:
        translator = self.translator
        self._add_hypotheses(translator.atoms.list_power_lemmas())
        if goal in self.hypotheses or self._is_implied(goal):
            return True
        # These lemmas add variables, which make Z3 slow, so each kind is tried only if needed.
        for lemmas in (
            self._compare_term_by_term(self.difference),
            translator.arrays.list_orthogonality_lemmas(),
            translator.arrays.list_cauchy_schwarz_lemmas(),
        ):
            hypothesis_count = len(self.hypotheses)
            self._add_hypotheses(lemmas)
            if len(self.hypotheses) > hypothesis_count and self._is_implied(goal):
                return True
        return False

    def _is_premise_satisfiable(self) -> bool:
        for fact in self.domain.facts:
            self.hypotheses.append(self.translator.translate_predicate(fact, {}))
        self._is_implied(negate(self.premise))
        point = self._read_point()
        return point is not None and compile_check(self.claim)(point) is not None

    def _confirm_model(self) -> Point | None:
        """Return Z3's model, if the exact evaluator finds that it breaks the claim."""
        point = self._read_point()
        return point if point is not None and compile_check(self.claim)(point) is False else None

    def _read_point(self) -> Point | None:
        if self.model is None or not self.is_scalar:
            return None
        variables = {name: min(x.variables) for name, x in self.translator.symbols.items()}
        point = {name: self.model.get(variables.get(name, -1), fmpq(1)) for name in self.names}
        return point if get_sampler(self.domain).is_admissible(point, self.names) else None

    def _translate_claim(self) -> Formula:
        claim, translator = self.claim, self.translator
        if claim.is_logical:
            self.premise = translator.translate_predicate(claim.given, {})
            claimed = translator.translate_predicate(claim.claimed, {})
            return (logic.equate if claim.sign == "<=>" else imply)(self.premise, claimed)
        with translator.collect_conditions() as assumed:
            given = translator.translate(claim.given, {})
        with translator.collect_conditions() as required:
            value = translator.translate(claim.claimed, {})
        self.hypotheses += assumed
        relation = translator.compare_values(given, claim.sign, value)
        if isinstance(value, Rational) and isinstance(given, Rational):
            self.difference = given - value
        return conjoin([*(each for each in required if each not in assumed), relation])

    def _add_hypotheses(self, formulas: Iterable[Formula]) -> None:
        """Add as many as can be translated: a missing hypothesis can only prevent a proof."""
        with suppress(UnsupportedError):
            for formula in formulas:
                self.hypotheses.append(formula)

    def _is_implied(self, goal: Formula) -> bool:
        if not is_tractable(goal):
            self.model = None
            return False
        hypotheses = filter(is_tractable, [*self.hypotheses, *self.translator.atoms.axioms])
        result = solve_formula(conjoin([negate(goal), *hypotheses]))
        self.model = result.model
        self.query_cost += QUERY_COST + result.step_count
        return result.is_unsatisfiable

    def _compare_term_by_term(self, difference: Rational) -> Iterator[Formula]:
        """Yield `sum sign 0` for each sum in `difference` whose arbitrary term has that sign."""
        sign = self.claim.sign
        for span, summand, total in self.translator.sums.list_summands(difference):
            premises = [span.membership, logic.is_finite(difference, summand)]
            if self._is_implied(imply(conjoin(premises), compare_with_zero(summand, sign))):
                is_nonempty = compare_with_zero(span.total_weight, ">")
                yield imply(
                    conjoin([logic.is_finite(difference), is_nonempty]),
                    compare_with_zero(total, sign),
                )
                return

    def _evaluate_term(self, term: Rational, span: SumRange, index: Rational) -> Rational:
        """Return `term`, a monomial of entries, with `index` in place of the range's index."""
        arrays, values = self.translator.arrays, {span.variable: index}
        dependents = self.translator.atoms.find_dependents(span.variable)
        for variable in sorted(term.variables - {span.variable}):
            if variable not in arrays.entries:
                raise UnsupportedError
            word, subscripts = arrays.entries[variable]
            if any(span.variable in array.dependencies for array, _ in word) or any(
                x.variables & dependents - {span.variable} for x in subscripts
            ):
                raise UnsupportedError
            shifted = tuple(x.substitute({span.variable: index}) for x in subscripts)
            values[variable] = arrays.get_word_entry(word, shifted)
            self.translator.subscript_bounds += [(x, logic.TRUE) for x in shifted]
        return term.substitute(values)
