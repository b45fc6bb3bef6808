"""Lesson 11: the numbers in its text, and verdicts on answers other than the references."""

from fractions import Fraction as F
from itertools import combinations, product

import numpy as np
import pytest

import course_lib
from descent_lessons.lesson11 import race
from tests.lessons.lesson_helpers import assess_part


def test_noise_floor_matches_enumerated_runs(read_numbers):
    *targets, eta, floor = read_numbers(r"For the targets @, @, @ and $\eta=@$ it is $@$")
    minimiser = sum(targets) / 3
    states = [minimiser]
    for _ in range(7):
        states = [c - eta * (c - target) for c in states for target in targets]
    mean_square = sum((c - minimiser) ** 2 for c in states) / len(states)
    assert mean_square == floor * (1 - (1 - eta) ** 14)


def test_batch_variances_match_enumerated_batches():
    given = course_lib.given("batch-variance-numbers")
    for name, batches in (
        ("variance_with", product(given.y, repeat=given.b)),
        ("variance_without", combinations(given.y, given.b)),
    ):
        variance = np.mean(list(batches), axis=1).var()
        assert assess_part("batch-variance-numbers", name, variance).status == "right"


def test_rate_bound_holds_for_exact_mean_squared_errors():
    """The plotted run has mu = 1, V_0 = 1, sigma^2 = 14/3 and C = G^2 = 13/2."""
    V, variance, C = F(1), F(14, 3), F(13, 2)
    for k in range(40):
        assert V + variance <= C
        V = (1 - F(1, k + 2)) ** 2 * V + variance / (k + 2) ** 2
        assert C * (k + 1) / (k + 2) ** 2 >= V


def test_race_problem_matches_text(read_numbers):
    m, p, kappa = read_numbers(r"That makes $m=@$ and $p=@$, with $\kappa\approx@$")
    A, _y = race.load_problem()
    assert A.shape == (m, p)
    assert round(np.linalg.cond(A) ** 2) == kappa


def test_race_results_match_text(read_numbers):
    rough, precise = (
        {key: progress.count_passes(gap) for key, progress in race.run_race().items()}
        for gap in (1e-2, 1e-8)
    )
    assert [rough[key] for key in "ebfacd"] == read_numbers(
        "Nesterov needs @ passes, exact line search @, Newton @, the fixed step @ and "
        "backtracking @. Heavy ball comes last, with @"
    )
    assert 0.5 < rough["g"] < 1.5
    assert rough["g"] < rough["h"] < rough["e"]
    expected = read_numbers("Newton after @, heavy ball after @ and Nesterov after @")
    assert sorted(filter(np.isfinite, precise.values())) == expected
    assert [precise[key] for key in "fde"] == expected
    final_gaps = {key: progress.gaps[-1] for key, progress in race.run_race().items()}
    assert final_gaps["a"] < min(final_gaps["g"], final_gaps["h"])


def test_backtracking_passes_equal_counted_evaluations():
    A, y = race.load_problem()
    theta, pass_count, expected = np.zeros(6), 0, [0]
    for _ in range(10):
        r, eta = A @ theta - y, 1
        g, pass_count = A.T @ r / len(y), pass_count + 2
        while np.mean((r - eta * A @ g) ** 2) > np.mean(r**2) - eta * g @ g:
            eta, pass_count = eta / 2, pass_count + 1
        theta = theta - eta * g
        expected.append(pass_count)
    assert race.run_race()["c"].passes[:11].tolist() == expected


def test_results_are_printed_only_after_prediction(capsys):
    race.print_results("abc", 1e-8)
    assert "Newton" not in capsys.readouterr().out
    race.print_results("h, g, F, e, d, c, b, a", 1e-8)
    assert capsys.readouterr().out.splitlines()[1].endswith("Newton: you predicted rank 3")


def test_adam_ignores_condition_number_only_along_axes():
    def compute_error(H, start):
        return np.linalg.norm(course_lib.adam(H.dot, start, 0.1, 150).theta)

    mild, steep = np.diag([1.0, 10]), np.diag([1.0, 1000])
    rotation, start = np.array([[1, -1], [1, 1]]) / np.sqrt(2), np.array([-2, 1])
    assert compute_error(steep, start) == pytest.approx(compute_error(mild, start), rel=1e-3)
    turned_error = compute_error(rotation @ steep @ rotation.T, rotation @ start)
    assert turned_error > 100 * compute_error(steep, start)


def estimate_from_permutation(A, y, theta, b, rng):
    return sum((A[i] @ theta - y[i]) * A[i] for i in rng.permutation(len(y))[:b]) / b


def estimate_from_weights(A, y, theta, b, rng):
    return A.T @ (rng.multinomial(b, np.ones(len(y)) / len(y)) * (A @ theta - y)) / b


def estimate_from_separate_draws(A, y, theta, b, rng):
    rows, targets = rng.choice(A, b), rng.choice(y, b)
    return rows.T @ (rows @ theta - targets) / b


@pytest.mark.parametrize(
    ("function", "status", "mistake"),
    [
        (estimate_from_permutation, "right", None),
        (estimate_from_weights, "right", None),
        (estimate_from_separate_draws, "wrong", "rows-unpaired"),
        (lambda A, y, theta, b, rng: A.T @ (A @ theta - y) / len(y), "wrong", "constant-result"),
    ],
)
def test_batch_gradient_verdict(function, status, mistake):
    verdict = assess_part("random-batch-gradient", "random_gradient", function)
    assert (verdict.status, verdict.mistake) == (status, mistake)


def run_sgd_with_overwritten_step(y, c, eta, steps, rng):
    for k in range(steps):
        eta = eta / (k + 1)
        c += eta * (rng.choice(y) - c)
    return c


def compute_running_mean(y, c0, eta0, steps, rng):
    return rng.choice(y, steps).mean()


@pytest.mark.parametrize(
    ("exercise_id", "function", "mistake"),
    [
        ("distinct-batch", lambda m, b, rng: rng.choice(b, b, replace=False), "first-rows-only"),
        (
            "distinct-batch",
            lambda m, b, rng: np.roll(np.arange(m), rng.integers(m))[:b],
            "neighbouring-rows-wrapped",
        ),
        ("sgd-decaying-steps", run_sgd_with_overwritten_step, "step-compounded"),
        ("sgd-decaying-steps", compute_running_mean, "first-step-ignored"),
    ],
)
def test_random_function_mistake_is_diagnosed(exercise_id, function, mistake):
    verdict = course_lib.assess(exercise_id, function)
    assert (verdict.status, verdict.mistake) == ("wrong", mistake)


DERIVATION_IDS = {
    "covariance_chain": "distinct-batch-variance",
    "variance_chain": "distinct-batch-variance",
    "noise_chain": "sgd-noise-recursion",
    "sgd_step_chain": "sgd-one-step-bound",
    "sgd_rate_chain": "sgd-rate-induction",
}
VALID_DERIVATIONS = [
    *(
        (
            "variance_chain",
            f"{label} = (b sigma^2 + b(b-1) gamma)/b^2;= sigma^2/b + (b-1)/b * (-sigma^2/(m-1));"
            "= (m-b)/(m-1) * sigma^2/b",
        )
        for label in ("Var(g)", "E||g - ∇J||^2", "E[‖g − ∇J‖²]")
    ),
    (
        "sgd_rate_chain",
        "(1 - 2/(k+2)) V + C/(k+2)^2;<= k C/(k+2)^2 + C/(k+2)^2;= C(k+1)/(k+2)^2 <= C/(k+3)",
    ),
    ("covariance_chain", "m(m-1)γ = -mσ², so γ = -mσ²/(m(m-1)) = σ²/(1-m)"),
    (
        "variance_chain",
        "Substituting gamma = -sigma^2/(m-1), the variance is;"
        "(b sigma^2 - b(b-1) sigma^2/(m-1))/b^2;= sigma^2 (m-1-b+1)/(b(m-1));"
        "= (sigma^2/b) (m-b)/(m-1)",
    ),
    (
        "noise_chain",
        "E[((1-η)e + ηz)²] = E[(1-η)²e² + 2η(1-η)ez + η²z²];"
        "By independence, E[ez] = E[e]E[z] = 0.;So E[((1-η)e + ηz)²] = (1-η)²V + η²σ²",
    ),
    (
        "noise_chain",
        "E[((1-eta) e + eta z)^2];= Var((1-eta) e + eta z) + E[(1-eta) e + eta z]^2;"
        "= (1-eta)^2 (Var(e) + E[e]^2) + eta^2 Var(z);= (1-eta)^2 V + eta^2 sigma^2",
    ),
    (
        "sgd_step_chain",
        "E||e - eta g||^2 = E[||e||^2 - 2 eta <e, g> + eta^2 ||g||^2];"
        "<= ||e||^2 - 2 eta <e, E[g]> + eta^2 G^2;<= (1 - 2 eta mu)||e||^2 + eta^2 G^2",
    ),
    (
        "sgd_rate_chain",
        "Let n = k + 2.;(1 - 2/n) V + C/n^2 <= (1 - 2/n) C/n + C/n^2 = C (n - 1)/n^2;"
        "= C (k + 1)/(k + 2)^2",
    ),
]
INCOMPLETE_DERIVATIONS = [
    ("variance_chain", "sigma^2 (m - b)/(b (m - 1))"),
    ("noise_chain", "E[((1 - eta) e + eta z)^2] = (1 - eta)^2 V + eta^2 sigma^2 + 0"),
    (
        "sgd_step_chain",
        "E||e - eta g||^2;<= ||e||^2 - 2 eta mu ||e||^2 + eta^2 G^2;"
        "= (1 - 2 eta mu)||e||^2 + eta^2 G^2",
    ),
    ("sgd_rate_chain", "(1 - 2/(k + 2)) V + C/(k + 2)^2;<= 2 C/(2 k + 6);= C/(k + 3)"),
]


@pytest.mark.parametrize(("name", "answer"), VALID_DERIVATIONS)
def test_derivation_by_another_route_is_right(name, answer):
    verdict = assess_part(DERIVATION_IDS[name], name, answer)
    assert verdict.status == "right", verdict.message


@pytest.mark.parametrize(("name", "answer"), INCOMPLETE_DERIVATIONS)
def test_result_without_working_earns_at_most_half(name, answer):
    assert assess_part(DERIVATION_IDS[name], name, answer).credit <= 0.5
