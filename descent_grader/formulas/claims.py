"""The single entry point through which every claim is judged."""

from dataclasses import replace
from functools import lru_cache

from descent_grader.formulas.equivalence.budget import MAX_OPERATIONS
from descent_grader.formulas.equivalence.counterexample_search import (
    MIN_TRUE_POINTS,
    search_counterexample,
)
from descent_grader.formulas.equivalence.judgement import Claim, Judgement
from descent_grader.formulas.numeric.scalars import use_working_precision
from descent_grader.formulas.proving.prover import Prover
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.semantics.domain import Domain
from descent_grader.shared_cache import share_results

_POINTS_BEFORE_SOLVER = 12
"""Most false claims fail within this many points. For a true one, Z3 is faster than the rest."""


def judge_claim(
    context: AssumptionContext,
    claim: Claim,
    max_operations: int = MAX_OPERATIONS,
    needs_proof: bool = True,
) -> Judgement:
    """Decide `claim` under the assumptions of `context`. The result is deterministic.

    Without `needs_proof`, only the outcome matters: Z3 runs only if the search is undecided, and
    a counterexample is not simplified.
    """
    return judge_in_domain(context.domain, claim, max_operations, needs_proof)


@lru_cache(maxsize=2048)
@share_results
def judge_in_domain(
    domain: Domain, claim: Claim, max_operations: int, needs_proof: bool
) -> Judgement:
    prover = Prover(domain, claim)

    def is_proved(true_count: int) -> bool:
        if true_count < _POINTS_BEFORE_SOLVER:
            return prover.is_proved_by_algebra
        return needs_proof and prover.is_proved

    with use_working_precision():
        checkpoints = MIN_TRUE_POINTS, _POINTS_BEFORE_SOLVER
        judgement = search_counterexample(
            domain, claim, max_operations, is_proved, checkpoints, simplifies=needs_proof
        )
        if judgement.outcome == "undecided" or (
            needs_proof and judgement.holds and not judgement.is_proved
        ):
            judgement = prover.strengthen_judgement(judgement)
        return replace(
            judgement, operation_count=judgement.operation_count + prover.operation_count
        )
