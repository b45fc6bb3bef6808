"""Search for a counterexample to a claim."""

from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import replace

from descent_grader.formulas.equivalence.budget import BudgetExceededError, OperationBudget
from descent_grader.formulas.equivalence.judgement import Claim, Judgement
from descent_grader.formulas.equivalence.sample_points import SamplePointGenerator
from descent_grader.formulas.equivalence.simplification import simplify_counterexample
from descent_grader.formulas.errors import (
    EVALUATION_ERRORS,
    DomainError,
    IndeterminateValueError,
    MissingElementError,
    ShapeError,
)
from descent_grader.formulas.nodes import (
    ForAll,
    FunctionCall,
    Node,
    Relation,
    Symbol,
    get_free_symbols,
    get_index_symbols,
)
from descent_grader.formulas.numeric.boundaries import find_boundaries
from descent_grader.formulas.numeric.evaluator import compile_expression, compile_predicate
from descent_grader.formulas.numeric.points import (
    Point,
)
from descent_grader.formulas.numeric.predicate_evaluator import are_related
from descent_grader.formulas.semantics.domain import Domain
from descent_grader.formulas.tree import find_nodes

type Check = Callable[[Point], bool | None]
"""Returns True where the claim holds, False where it fails, and None where it does not apply."""

MIN_TRUE_POINTS = 3


def search_counterexample(
    domain: Domain,
    claim: Claim,
    max_operations: int,
    is_proved: Callable[[int], bool] = lambda true_count: False,
    checkpoints: tuple[int, ...] = (),
    simplifies: bool = True,
) -> Judgement:
    """Return "true" if `claim` holds at enough sample points and fails at none.

    The search stops if `is_proved` returns True. It is called with each of `checkpoints`, once
    `claim` has held at that many points, which shows that it has values and is not vacuous.
    """
    claim = _remove_quantifier(domain, claim)
    budget, given, claimed = OperationBudget(max_operations), claim.given, claim.claimed
    if claim.is_logical:
        points = SamplePointGenerator(domain, [given, claimed], budget, claim.unknowns)
    else:
        subjects: list[Node] = (
            [given, claimed] if claim.sign == "=" else [Relation(given, claim.sign, claimed)]
        )
        ignored = frozenset(find_boundaries(given))
        points = SamplePointGenerator(domain, subjects, budget, ignored_boundaries=ignored)
    check, premise = compile_check(claim, domain.sizes), compile_predicate(given)
    check = _confirm_universal_facts(check, domain, claim)

    def report_counterexample(point: Point, simplifies: bool = simplifies) -> Judgement:
        operation_count = budget.spent
        if find_nodes(ForAll, given, claimed):  # its value at `point` may be only sampled
            return Judgement("undecided", operation_count=operation_count)
        if simplifies:
            point, cost = simplify_counterexample(point, lambda x: check(x) is False, points)
            operation_count += cost
        return Judgement("false", point, operation_count=operation_count)

    is_premise_satisfied = not claim.is_logical
    true_count = indeterminate_count = 0
    pending = list(checkpoints)
    try:
        for point in points:
            try:
                is_premise_satisfied = is_premise_satisfied or premise(point)
                result = check(point)
            except ShapeError:  # smaller arrays could hide the mismatch
                return report_counterexample(point, simplifies=False)
            except MissingElementError:
                continue
            except IndeterminateValueError, DomainError:
                indeterminate_count += 1
                continue
            if result is False:
                return report_counterexample(point)
            true_count += bool(result)
            is_checkpoint = bool(pending) and is_premise_satisfied and true_count >= pending[0]
            if is_checkpoint and is_proved(pending.pop(0)):
                operation_count = budget.spent
                return Judgement("true", is_proved=True, operation_count=operation_count)
        for point in points.generate_extreme_sizes():
            # At length 1, shapes are ambiguous and a divisor such as m - 1 is zero.
            with suppress(*EVALUATION_ERRORS):
                compile_expression(claimed)(point)
                if check(point) is False:
                    return report_counterexample(point)
        if points.bases:
            points.check_size_boundaries(points.bases[0])
    except (BudgetExceededError, *EVALUATION_ERRORS):
        return Judgement("undecided", operation_count=max_operations)
    # Two predicates that were false at every point may still differ, unless no region was missed.
    is_exhaustive = (
        points.line_search.is_exact and len(points.variables) <= 1 and not points.has_arrays
    )
    is_informative = is_premise_satisfied or is_exhaustive
    has_evidence = (
        true_count >= (MIN_TRUE_POINTS if points.names else 1)
        and 3 * indeterminate_count <= true_count
        and not points.has_degenerate_bases()
    )
    return Judgement(
        "true" if is_informative and has_evidence else "undecided",
        operation_count=budget.spent,
        is_vacuous=true_count > 0 and not is_informative,
    )


def _remove_quantifier(domain: Domain, claim: Claim) -> Claim:
    """Make the variables of a universal conclusion free, if nothing else constrains them."""
    if claim.sign == "=>" and isinstance(claim.claimed, ForAll):
        constrained = get_free_symbols(claim.given, *domain.facts)
        if set(claim.claimed.variables).isdisjoint(constrained):
            return replace(claim, claimed=claim.claimed.body)
    return claim


def _confirm_universal_facts(check: Check, domain: Domain, claim: Claim) -> Check:
    """Ignore a failure unless each `for all` fact holds at the arguments that `claim` mentions."""
    facts = [fact for fact in domain.facts if find_nodes(ForAll, fact)]
    if not facts:
        return check
    calls = find_nodes(FunctionCall, claim.given, claim.claimed, *domain.facts)
    symbols = map(Symbol, get_free_symbols(claim.given, claim.claimed))
    arguments = list(dict.fromkeys([*(call.argument for call in calls), *symbols]))

    def check_confirmed(point: Point) -> bool | None:
        if (result := check(point)) is not False:
            return result
        instances = []
        for argument in arguments:
            with suppress(KeyError, *EVALUATION_ERRORS):
                instances.append(compile_expression(argument)(point))
        extended = point | {"#instances": instances}
        return False if all(compile_predicate(fact)(extended) for fact in facts) else None

    return check_confirmed


def compile_check(claim: Claim, sizes: Container[str] = ()) -> Check:
    """An entry out of range refutes `claim` unless its subscript has a symbol not in `sizes`."""
    given, claimed = compile_expression(claim.given), compile_expression(claim.claimed)
    if claim.sign == "<=>":
        return lambda point: bool(given(point) == claimed(point))
    if claim.sign == "=>":
        return lambda point: not given(point) or claimed(point)

    def check(point: Point) -> bool | None:
        try:
            expected = given(point)
        except DomainError:
            return None
        try:
            return are_related(expected, claim.sign, claimed(point), claim.strict_shapes)
        except DomainError:
            return False
        except MissingElementError:
            if any(name not in sizes for name in get_index_symbols(claim.claimed)):
                raise
            return False

    return check
