"""Lesson 10: the numbers in its text, and verdicts on answers other than the references."""

from fractions import Fraction as F

import numpy as np
import pytest
import sympy as sp

import course_lib
from course_lib.formulas import value
from descent_lessons.lesson10 import families, problems
from tests.lessons.lesson_helpers import assess_part


def iterate_heavy_ball(gradient, start, eta, beta, step_count):
    states = [start, start]
    for _ in range(step_count):
        states.append(states[-1] - eta * gradient(states[-1]) + beta * (states[-1] - states[-2]))
    return states[1:]


def count_valley_updates(eta, beta):
    states = iterate_heavy_ball(lambda e: [1, 100] * e, np.ones(2), float(eta), float(beta), 2000)
    return np.flatnonzero(np.abs(states).max(axis=1) > 0.01)[-1] + 1


def compute_piecewise_gradient(t):
    return 25 * t if t < 1 else t + 24 if t <= 2 else 25 * t - 24


def test_update_counts_match_text(read_numbers):
    beta, plain_count, count = read_numbers(r"With $\beta=@$, the count falls from @ to @.")
    assert count_valley_updates(0.0198, 0) == plain_count == count_valley_updates(2 / 101, 0)
    assert count_valley_updates(0.0198, beta) == count
    beta, count = read_numbers(r"With $\beta=@$ it rises to @,")
    assert count_valley_updates(0.0198, beta) == count
    tuned_count, eta, beta, count = read_numbers(
        r"pair needs @ updates, while our guess $\eta=@$, $\beta=@$ needed @:"
    )
    assert count_valley_updates(4 / 121, 81 / 121) == tuned_count
    assert count_valley_updates(eta, beta) == count


def test_rates_match_text(read_numbers):
    kappa, rate, plain_rate = read_numbers(r"At $\kappa=@$ the rate is $@$ against $@$")
    assert plain_rate == (kappa - 1) / (kappa + 1)
    for curvature in 1, 37, kappa:
        transition = sp.Matrix([[1 + rate**2 - (1 - rate) ** 2 * curvature, -(rate**2)], [1, 0]])
        assert {sp.Abs(z) for z in transition.eigenvals()} == {sp.Rational(rate)}
    beta, hundreds = read_numbers(r"$\beta=@$, is heavy ball's best for $\kappa$ of about 1,@.")
    assert round(((1 + beta**0.5) / (1 - beta**0.5)) ** 2, -2) == 1000 + hundreds


def test_cycle_matches_text(read_numbers):
    eta, beta = read_numbers(r"for these curvatures is $\eta=@$, $\beta=@$")
    assert (eta, beta) == pytest.approx(course_lib.best_heavy_ball(1, 25))
    start, *rounded = read_numbers("From $t_0=@$ the run ends in the cycle $@$, $@$, $@$")
    cycle = read_numbers("and $@$, $@$, $@$ solve them exactly")
    assert [round(t, 4) for t in cycle] == rounded
    for k in range(3):
        previous, t = cycle[k - 2], cycle[k - 1]
        assert t - eta * compute_piecewise_gradient(t) + beta * (t - previous) == cycle[k]
    (searched_start,) = read_numbers("The search finds $@$")
    for t_0 in start, searched_start:
        states = iterate_heavy_ball(compute_piecewise_gradient, t_0, eta, beta, 150)
        assert sorted(round(t, 4) for t in states[-3:]) == sorted(rounded)


def test_piecewise_loss_and_gradient_match_definition():
    for t in -2, 0.5, 1.3, 1.9, 3.3:
        expected = compute_piecewise_gradient(t)
        assert problems.compute_piecewise_gradient(t) == pytest.approx(expected)
        low, high = problems.compute_piecewise_loss(np.array([t - 1e-4, t + 1e-4]))
        assert (high - low) / 2e-4 == pytest.approx(expected)


def test_identities_of_acceleration_proof_hold():
    previous, theta, g, a, mu = sp.symbols("previous theta g a mu")
    L = mu / a**2
    u = theta + (1 - a) / (1 + a) * (theta - previous)
    z, next_z = previous + (theta - previous) / a, theta + (u - g / L - theta) / a
    w = (1 - a) * z + a * u
    differences = [
        u - theta - a * (z - u),
        next_z - (w - a / mu * g),
        (1 - a) * (u - theta) + a * u - a * w,
        mu / 2 * next_z**2 - (mu / 2 * w**2 - a * g * w + g**2 / (2 * L)),
    ]
    assert [sp.cancel(difference) for difference in differences] == [0] * 4


def test_nesterov_energy_contracts_on_piecewise_loss():
    for start in np.random.default_rng(0).uniform(-10, 10, 20):
        t = course_lib.nesterov(problems.compute_piecewise_gradient, [start], 1 / 25, 2 / 3, 30)
        t = t.thetas[:, 0]
        z = t + 4 * np.diff(t, prepend=start)
        energy = problems.compute_piecewise_loss(t) + z**2 / 2
        assert np.all(energy[1:] <= 0.8 * energy[:-1] + 1e-12)


@pytest.mark.parametrize("eta, is_stable", [(0.74, True), (0.76, False)])
def test_lookahead_counterexample_agrees_with_run(eta, is_stable):
    run = course_lib.nesterov(lambda t: 2 * t, [1], eta, 0.5, 1000)
    assert (abs(run.theta[0]) < 1e-3) == is_stable
    verdict = course_lib.assess("lookahead-diverges", unstable_eta=eta, unstable_beta=0.5)
    assert verdict.status == ("wrong" if is_stable else "right")


@pytest.mark.parametrize("seed", [str(seed) for seed in range(12)])
def test_closed_form_family_matches_iteration(seed):
    problem = families.recurrences.momentum_closed_form.generate_problem(seed)
    v = problem.values
    states = iterate_heavy_ball(
        lambda t: v["curvature"] * (t - v["minimiser"]), F(v["start"]), v["eta"], v["beta"], 4
    )
    assert [value(v["iterate"].replace("k", f"({k})")) for k in range(5)] == states


@pytest.mark.parametrize("seed", [str(seed) for seed in range(12)])
def test_stable_steps_family_matches_spectral_radius(seed):
    v = families.parameters.momentum_stable_steps.generate_problem(seed).values
    H, identity, beta = np.array(v["hessian"]), np.eye(2), v["beta"]
    assert np.linalg.eigvalsh(H) == pytest.approx([v["mu"], v["L"]])
    lookahead = 0 if v["method"] == "heavy ball" else beta
    for multiple in 0.999, 1.001:
        step = multiple * float(v["limit"]) * H
        top_row = [
            (1 + beta) * identity - (1 + lookahead) * step,
            lookahead * step - beta * identity,
        ]
        radius = np.abs(np.linalg.eigvals(np.block([top_row, [identity, 0 * identity]]))).max()
        assert (radius < 1) == (multiple < 1)


RESCUE = ("momentum-rescue", "rescue_chain")
DOUBLE_ROOT = ("momentum-for-step", "double_root_chain")
ENERGY = ("nesterov-energy", "energy_chain")
STEP_LIMIT = ("nesterov-step-limit", "lookahead_limit_chain")


@pytest.mark.parametrize(
    "part, answer",
    [
        (RESCUE, "Since ηL > 2, we need ηL - 1 - β < 1 + β;so 2β > ηL - 2;hence β > (ηL - 2)/2"),
        (RESCUE, "-1 - beta < 1 + beta - eta L;eta L - 2 < 2 beta;eta L/2 - 1 < beta < 1"),
        (RESCUE, "(1+β-ηL)^2 < (1+β)^2;η^2 L^2 < 2ηL(1+β);ηL < 2(1+β);β > ηL/2 - 1"),
        (DOUBLE_ROOT, "r^2 - 2r + 1 - ημ = 0;r = 1 ± sqrt(ημ);As r < 1, r = 1 - sqrt(ημ)"),
        (DOUBLE_ROOT, "(r-1)^2 = eta mu;|r - 1| = sqrt(eta mu);r = 1 - sqrt(eta) sqrt(mu)"),
        (DOUBLE_ROOT, "r = (2 - sqrt(4 - 4(1 - eta mu)))/2;r = 1 - sqrt(eta mu)"),
        (DOUBLE_ROOT, "(r-1)^2 = ημ;解得 r = 1-√(ημ) 或 r = 1+√(ημ)（舍去）"),
        (DOUBLE_ROOT, "r = 1 ± sqrt(eta mu);r < 1 so r = 1 - sqrt(eta mu)"),
        (ENERGY, "N+W-P+G <= N+(1-a)Z+aU-P+G by (3);<= F+(1-a)Z+aU-P by (1);<= (1-a)D+(1-a)Z"),
        (ENERGY, "V_(k+1) = N+W-P+G;<= F+W-P;<= (1-a)D-aU+W;<= (1-a)(D+Z) = (1-a) V_k"),
        (ENERGY, "N + G <= F;N + G - P <= (1-a)D - aU;N + G - P + W <= (1-a)(D + Z)"),
        (STEP_LIMIT, "Let x = ηL - 1.;(1+β)x < 1 - βx;x < 1/(1+2β);η < (1 + 1/(1+2β))/L"),
        (STEP_LIMIT, "ηL + βηL - 1 - β < 1 - βηL + β;ηL(1+2β) < 2(1+β);1/L < η < 2(1+β)/(L(1+2β))"),
    ],
)
def test_alternative_derivation_gets_full_credit(part, answer):
    verdict = assess_part(*part, answer)
    assert verdict.status == "right", verdict.message


@pytest.mark.parametrize(
    "part, answer",
    [
        (RESCUE, "beta > eta L/2 - 1"),
        (DOUBLE_ROOT, "r = 1 - sqrt(eta mu);r = 1 - sqrt(mu eta) + 0"),
        (ENERGY, "N + W - P + G;= G + N + W - P;<= (1-a) D + (1-a) Z;= (1-a)(D + Z)"),
        (STEP_LIMIT, "eta < 2(1 + beta)/((1 + 2 beta) L);eta < (2 + 2 beta)/(L + 2 beta L)"),
    ],
)
def test_result_without_working_gets_at_most_half_credit(part, answer):
    assert assess_part(*part, answer).credit <= 0.5


def test_both_roots_as_result_get_partial_credit():
    verdict = assess_part(*DOUBLE_ROOT, "(r-1)^2 = eta mu;r = 1 ± sqrt(eta mu)")
    assert verdict.status == "partial"
    assert "Only one of the two solutions" in verdict.message


def fill_integer_history(gradient, theta0, eta, beta, steps):
    history, theta, move = np.tile(theta0, (steps + 1, 1)), theta0, 0
    for k in range(steps):
        move = beta * move - eta * gradient(theta)
        history[k + 1] = theta = theta + move
    return history


def iterate_with_constant_previous(gradient, theta0, eta, beta, steps):
    states, previous = [theta0], theta0
    for _ in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]) + beta * (states[-1] - previous))
    return np.array(states)


def compute_rate_in_floats(curvatures, eta, beta):
    s = np.abs(1 + beta - eta * curvatures)
    with np.errstate(invalid="ignore"):
        return np.max(s + np.sqrt(s**2 - 4 * beta)) / 2


@pytest.mark.parametrize(
    "exercise_id, function, expected_mistake",
    [
        ("heavy-ball-loop", fill_integer_history, "integer-dtype"),
        ("heavy-ball-loop", iterate_with_constant_previous, "previous-not-updated"),
        ("heavy-ball-rate", compute_rate_in_floats, "real-square-root"),
    ],
)
def test_incorrect_function_gets_expected_diagnosis(exercise_id, function, expected_mistake):
    verdict = course_lib.assess(exercise_id, function)
    assert (verdict.status, verdict.mistake) == ("wrong", expected_mistake)
