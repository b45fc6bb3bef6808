"""Claims under several facts about each entry, which random entries rarely satisfy together."""

import random

import pytest
from flint import fmpq
from scipy.optimize import linprog

from course_lib.formulas import follow
from descent_grader.formulas.numeric.linear_programming import maximize_linear

CONVEX = ["D, S in R^(0..k+1)", "k >= 2", "L > 0", "S_j >= 0"]
CONVEX += ["D_(j+1) <= L/2 (S_j - S_(j+1))", "D_(j+1) <= D_j"]
DESCENT = ["J, G in R^(0..N+1)", "c > 0", "G_k >= 0", "J_(k+1) <= J_k - c G_k", "B <= J_k"]
GAP = ["lambda, e, g in R^p", "mu > 0", "lambda_j >= mu", "g_j = lambda_j e_j"]


@pytest.mark.parametrize("extra", [[], ["D_j >= 0"]])
@pytest.mark.parametrize(
    ("given", "true_side", "false_side"),
    [
        ("D_k", "<= L S_0/(2k)", "<= L S_0/(2(k+1))"),
        ("sum_(j=1)^k D_j", ">= k D_k", ">= (k+1) D_k"),
        ("sum_(j=1)^k (S_(j-1) - S_j)", "= S_0 - S_k", "= S_k - S_0"),
    ],
)
def test_only_true_convex_rate_step_is_accepted(given, true_side, false_side, extra):
    assert follow(f"{given}\n{false_side}", CONVEX + extra).status == "wrong"
    assert follow(f"{given}\n{true_side}", CONVEX + extra).status == "right"


@pytest.mark.parametrize(
    ("step", "assume"),
    [
        ("c sum_(k=0)^N G_k\n<= {} (J_0 - B)", DESCENT),
        ("sum_j lambda_j e_j^2\n<= {} ||g||^2/mu", GAP),
    ],
)
def test_slightly_too_small_constant_is_refuted(step, assume):
    assert follow(step.format(1), assume).status == "right"
    assert follow(step.format(0.99), assume).status == "wrong"


def test_false_step_is_not_accepted_under_strict_facts():
    assert follow("sum_(j=1)^k D_j\n>= (k+1) D_k", [*CONVEX, "D_j > 0"]).status != "right"


def test_claim_tested_only_at_zero_is_undecided():
    # Geometric sequences satisfy these facts, but they are not linear and no sample is one.
    assume = [
        "x in R^(0..9)",
        "x_(j+1)^2 + (x_j - 3 x_(j+1))^2 <= x_(j+1)^2",
        "x_j^2 x_9^2 <= x_9^2",
    ]
    assert follow("x_1^2\n<= x_2^2", assume).status != "right"


@pytest.mark.parametrize("seed", range(10))
def test_optimum_matches_scipy(seed):
    rng = random.Random(seed)
    objective = [rng.randint(-3, 3) for _ in range(4)]
    rows = [[*(rng.randint(-3, 3) for _ in range(4)), rng.randint(0, 2)] for _ in range(6)]
    step, _ = maximize_linear([*map(fmpq, objective)], [[*map(fmpq, x)] for x in rows], fmpq(9))
    expected = linprog(
        [-x for x in objective] + objective,
        [row[:4] + [-x for x in row[:4]] for row in rows] + [[1] * 8],
        [row[4] for row in rows] + [9],
    )
    assert float(sum(map(fmpq.__mul__, step, objective, strict=True))) == pytest.approx(
        -expected.fun
    )
