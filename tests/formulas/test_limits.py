"""Costly input gets a verdict within the operation budget, and always the same one."""

import random
import sys

import pytest

from course_lib.formulas import follow
from descent_grader.formulas.equivalence.budget import MAX_OPERATIONS
from descent_grader.formulas.numeric import root_finding
from descent_grader.formulas.proving import prover
from tests.formulas.fuzzing import generate_derivation

ASSUME = ["0 < mu <= L", "eta > 0", "x, y in R^m"]


def clear_caches():
    for name, module in list(sys.modules.items()):
        if name.startswith("descent_grader.formulas."):
            for function in vars(module).values():
                getattr(function, "cache_clear", lambda: None)()


def test_verdicts_on_fuzzed_derivations_are_independent_of_order_and_caches():
    rng = random.Random(0)
    texts = [generate_derivation(rng) for _ in range(16)]
    forward = [follow(text, ASSUME) for text in texts]
    clear_caches()
    assert [follow(text, ASSUME) for text in texts[::-1]] == forward[::-1]
    assert {"right", "wrong"} <= {verdict.status for verdict in forward}


def test_z3_is_not_given_polynomial_of_high_degree(monkeypatch):
    monkeypatch.setattr(prover, "solve_formula", lambda formula: pytest.fail("Z3 was called"))
    verdict = follow("(a^3 b - 2)^4 + (b - a)^2\n>= -1/2")
    assert verdict.status == "right" and not verdict.proved


def test_root_finding_under_costly_definition_stops_within_budget(monkeypatch):
    evaluate, calls = root_finding.Curve.evaluate, []
    monkeypatch.setattr(
        root_finding.Curve, "evaluate", lambda curve, x: calls.append(x) or evaluate(curve, x)
    )
    term_count = 90
    assume = [f"u = sum_(l=1)^{term_count} sin(a/l)", "v = u^2 + b"]
    assert follow("|v| + 1\n>= cos(v)", assume).status in ("right", "undecided")
    # Each term takes at least ten operations: a quotient, a sine on balls and an addition.
    assert 0 < len(calls) * term_count * 10 <= 2 * MAX_OPERATIONS
