"""Lesson 09: the numbers in its text, and verdicts on answers other than the references."""

import math
from fractions import Fraction as F
from itertools import count

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import least_squares

import course_lib
from descent_lessons.lesson09.exercises.gauss_newton import CO2_GROWTH_FIT
from descent_lessons.lesson09.figures import GROWTH_START, HESSIAN, START
from descent_lessons.lesson09.growth import GROWTH_MODEL, load_readings
from tests.lessons.lesson_helpers import assess_part


def fit_with_scipy(end_year):
    table = course_lib.datasets.co2()
    t, y = (table[name][table["year"] < end_year] for name in ("year", "co2_ppm"))
    return least_squares(
        lambda p: p[0] + p[1] * np.exp(p[2] * (t - 1958)) - y,
        [280, 30, 0.02],
        jac="cs",
        x_scale="jac",
        ftol=1e-14,
        xtol=1e-14,
    )


def test_zigzag_matches_text(read_numbers):
    kappa, factor = read_numbers(r"For $\kappa=@$ it is $@$")
    H, theta = sp.diag(1, kappa), sp.Matrix([kappa, 1])
    assert (HESSIAN.tolist(), START.tolist()) == ([[1, 0], [0, kappa]], [kappa, 1])
    eta = sp.Symbol("eta")
    for _ in range(3):
        trial = theta - eta * H * theta
        new_theta = trial.subs(eta, sp.solve(trial.dot(H * trial).diff(eta))[0])
        assert new_theta.dot(H * new_theta) == factor * theta.dot(H * theta)
        theta = new_theta
    assert read_numbers("need **@ updates**") == [next(k for k in count() if factor**k <= 1e-6)]


def test_stalled_search_matches_text(read_numbers):
    (coefficient,) = read_numbers(r"We try it on $J=@\,t^2$")
    update_count, t = read_numbers("after @ of them $t$ is still @")
    assert round((1 - 2 * coefficient) ** update_count, 4) == t


def test_newton_digit_count_matches_text(read_numbers):
    t = sp.Float(1, 50)
    for _ in range(4):
        t -= 1 - 2 * sp.exp(-t)
    assert read_numbers("Four updates give @ correct") == [int(-math.log10(t - sp.log(2)))]


def test_growth_fit_matches_text(read_numbers):
    fit = fit_with_scipy(math.inf)
    a, _, c = fit.x
    mean_square = np.mean(fit.fun**2)
    stated = read_numbers(
        "over @ ppm doubles every @ years, and the root mean square residual is @"
    )
    expected = [round(a, 1), round(math.log(2) / c, 1), round(mean_square**0.5, 2)]
    assert list(map(float, stated)) == expected
    assert float(*read_numbers("the least loss of @")) == round(mean_square / 2, 3)
    mantissa, exponent = read_numbers(r"$\kappa$ is about $@\times10^{@}$")
    assert round(np.linalg.cond(fit.jac) ** 2 / 10**exponent) == mantissa
    phase = 2 * np.pi * load_readings()[0]
    cycle = np.column_stack([np.sin(phase), np.cos(phase)])
    assert np.linalg.lstsq(cycle, fit.fun)[1] < 0.5 * fit.fun @ fit.fun


def test_plain_gauss_newton_failure_matches_text(read_numbers):
    t, y = load_readings()
    run = course_lib.gauss_newton(GROWTH_MODEL, t, y, GROWTH_START, 6, damping=0)
    start_loss, exponent = read_numbers("raise the loss from @ to more than $10^@$")
    assert round(run.losses[0]) == start_loss
    assert run.losses[2] > 10**exponent
    assert run.losses[-1] == pytest.approx(y.var() / 2, rel=1e-3)


@pytest.mark.parametrize("given", CO2_GROWTH_FIT.variant_pool, ids=str)
def test_forecast_matches_scipy_and_is_too_high(given, read_numbers):
    a, b, c = fit_with_scipy(given.end_year).x
    answer = {"doubling_years": math.log(2) / c, "forecast_ppm": a + b * math.exp(43 * c)}
    verdict = CO2_GROWTH_FIT.decide_verdict(CO2_GROWTH_FIT.observe_answers(answer), given)
    assert verdict.status == "right"
    t, y = load_readings()
    (observed,) = read_numbers("are near @ ppm")
    assert round(y[abs(t - 43) < 0.5].mean()) == observed < answer["forecast_ppm"]
    assert c > fit_with_scipy(math.inf).x[2]


def test_double_well_verdicts_match_newton_iterations():
    a = float(course_lib.given("newton-double-well").a)
    for start in np.linspace(0.013, 1.3, 40) * a:
        states = [start]
        for _ in range(40):
            t = states[-1]
            states.append(t - 2 * t * (t * t - a * a) / (6 * t * t - 2 * a * a))
        expected = {"uphill_start": abs(states[-1]) < 1e-9, "crossing_start": states[1] < -a}
        for name, is_right in expected.items():
            assert (assess_part("newton-double-well", name, start).status == "right") == is_right


def test_planned_steps_are_accepted_in_either_order():
    given = course_lib.given("beat-exact-search")
    steps = [F(1, given.mu), F(1, given.L)]
    assert assess_part("beat-exact-search", "planned_steps", steps).status == "right"


DERIVATION_NAMES = {
    "exact-step-rule": "exact_step_chain",
    "exact-search-rate": "zigzag_chain",
    "armijo-threshold": "threshold_chain",
    "backtracking-rate": "backtracking_chain",
    "newton-reciprocal": "reciprocal_chain",
}
VALID_DERIVATIONS = {
    "exact-step-rule": [
        "Expanding, ||g||^2 - eta g^T H g = 0.;Since g^T H g > 0, eta = ||g||^2/(g^T H g).",
        "g^T g = eta g^T H g;eta = g^T g / g^T H g",
        "<g, g> - eta <g, H g> = 0;so eta = <g, g>/<g, H g>",
    ],
    "exact-search-rate": [
        "eta = (g^T g)/(g^T H g) = 2 kappa^2/(kappa^2 + kappa^3) = 2/(1 + kappa);"
        "1 - eta = (kappa - 1)/(kappa + 1);1 - eta kappa = (1 - kappa)/(1 + kappa);"
        "(kappa^2 (1 - eta)^2 + kappa (1 - eta kappa)^2)/(kappa^2 + kappa);"
        "= (kappa - 1)^2/(kappa + 1)^2",
        "eta = 2/(kappa + 1);"
        "(kappa^2 ((kappa - 1)/(kappa + 1))^2 + kappa ((1 - kappa)/(kappa + 1))^2)"
        "/(kappa^2 + kappa);= ((kappa - 1)/(kappa + 1))^2",
        "eta = 2/(kappa + 1);factor = 1 - 4 eta kappa/(kappa + 1) + eta^2 kappa;"
        "= (kappa^2 - 2 kappa + 1)/(kappa^2 + 2 kappa + 1)",
        "Let q = (kappa - 1)/(kappa + 1).;Factor: (kappa^2 q^2 + kappa q^2)/(kappa^2 + kappa);"
        "= q^2 = ((kappa - 1)/(kappa + 1))^2",
        "eta = 2/(kappa + 1);factor = (kappa (1 - 2/(kappa + 1))^2 + (1 - 2 kappa/(kappa + 1))^2)"
        "/(kappa + 1);= (kappa (kappa - 1)^2 + (kappa - 1)^2)/(kappa + 1)^3;"
        "= (kappa - 1)^2/(kappa + 1)^2",
    ],
    "armijo-threshold": [
        "Divide by eta G^2 > 0:;1 - L eta/2 >= c;2 - 2c >= L eta;so 0 < eta <= (2 - 2c)/L",
        "eta G^2 (1 - c - L eta/2) >= 0;1 - c - L eta/2 >= 0;eta <= (2/L)(1 - c)",
        "两边除以 eta G^2，得 1 - L eta/2 >= c;所以 eta <= 2(1 - c)/L",
    ],
    "backtracking-rate": [
        "By 3, G^2 >= 2 mu D.;D_new <= D - c eta G^2 <= D - 2 mu c eta D;"
        "<= D - 2 mu c s D = (1 - 2 mu c s) D",
        "D - D_new >= c eta G^2 >= c s G^2 >= 2 mu c s D;Hence D_new <= (1 - 2 mu c s) D",
        "c eta G^2 >= c s G^2;c s G^2 >= 2 c s mu D;so D_new <= D - 2 c s mu D = D (1 - 2 mu c s)",
    ],
    "newton-reciprocal": [
        "J'(t) = b - 1/t;J''(t) = 1/t^2;t_new = t - (b t^2 - t) = 2t - b t^2;"
        "1 - b t_new = 1 - 2 b t + b^2 t^2 = (1 - b t)^2 = r^2",
        "J' = b - 1/t, J'' = 1/t^2;1 - b (t - J'/J'') = 1 - b t (1 + r) = 1 - (1 - r)(1 + r) = r^2",
        "r_new = 1 - b (2t - b t^2) = (1 - b t)^2;r_new = r^2",
        "1 - b (2t - bt^2) = (1-bt)^2 = r^2",
        "1 - b (2t - bt^2) = (bt)^2 - 2bt + 1 = (bt - 1)^2 = r^2",
        "又 bt = 1 - r，;故 1 - b (2t - b t^2) = 1 - 2(1 - r) + (1 - r)^2 = r^2",
        "Look at J'(t) = b - 1/t;1 - b (t - (b - 1/t) t^2) = (1 - bt)^2 = r^2",
    ],
}
DISGUISED_RESULTS = {
    "exact-step-rule": "eta = (g^T g)/(g^T H g) + 0;eta = (g^T g)/(g^T H g)",
    "exact-search-rate": "1 * ((kappa - 1)/(kappa + 1))^2;= ((kappa - 1)/(kappa + 1))^2",
    "armijo-threshold": "eta + 0 <= 2 (1 - c)/L;eta <= 2 (1 - c)/L",
    "backtracking-rate": "D_new <= D - 2 mu c s D = (1 - 2 mu c s) D",
    "newton-reciprocal": "r^2 + 0;= r^2",
}


@pytest.mark.parametrize(
    ("exercise_id", "answer"),
    [(name, answer) for name, answers in VALID_DERIVATIONS.items() for answer in answers],
)
def test_valid_derivation_gets_full_credit(exercise_id, answer):
    verdict = assess_part(exercise_id, DERIVATION_NAMES[exercise_id], answer)
    assert verdict.status == "right", verdict.message


@pytest.mark.parametrize(("exercise_id", "answer"), DISGUISED_RESULTS.items())
def test_disguised_result_gets_at_most_half_credit(exercise_id, answer):
    assert assess_part(exercise_id, DERIVATION_NAMES[exercise_id], answer).credit <= 0.5


def test_unsimplified_factor_gets_partial_credit():
    answer = (
        "eta = 2 kappa^2/(kappa^2 + kappa^3) = 2/(kappa + 1);"
        "factor = ((kappa - 2 kappa/(kappa + 1))^2 + kappa (1 - 2 kappa/(kappa + 1))^2)"
        "/(kappa^2 + kappa)"
    )
    verdict = assess_part("exact-search-rate", "zigzag_chain", answer)
    assert verdict.status == "partial"
    assert "Simplify it further" in verdict.message


def test_gradient_tolerance_is_diagnosed():
    def run_exact_search(H, b, theta0, steps):
        states = [theta0]
        for _ in range(steps):
            g = H @ states[-1] - b
            eta = g @ g / (g @ H @ g) if np.linalg.norm(g) > 1e-8 else 0
            states.append(states[-1] - eta * g)
        return np.array(states)

    verdict = assess_part("exact-search-run", "run_exact_search", run_exact_search)
    assert verdict.mistake == "small-gradient-as-zero"
