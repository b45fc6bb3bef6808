"""Lesson 04: the numbers in its text, and verdicts on answers other than the references."""

import math
from fractions import Fraction as F
from itertools import count

import numpy as np
import pytest
import sympy as sp

import course_lib
from descent_grader.catalog import load_catalog
from descent_grader.plotting import primitives
from descent_lessons.lesson04 import exercises as lesson04
from descent_lessons.lesson04.figures import HESSIAN
from tests.lessons.lesson_helpers import assess_part


def find_least_power(q, epsilon):
    return next(k for k in count() if q**k <= epsilon)


def compute_eigenvalues(H):
    return sorted(sp.Matrix(H).eigenvals(multiple=True))


def test_update_counts_match_text(read_numbers):
    kappa, best_step, q = read_numbers(r"$Q$ has $\kappa=@$, $\eta^*=@$ and $q^*=@$")
    assert 1 - best_step == kappa * best_step - 1 == q
    step_count, step, best_count = read_numbers(r"gives @ updates at $\eta=@$, and @ at the best")
    assert read_numbers("It takes **@ updates**") == [step_count]
    assert step_count == find_least_power(1 - step, F(1, 100))
    assert best_count == find_least_power(q, F(1, 100))


def test_eigenpairs_of_figure_hessian_match_text(read_numbers):
    entries = read_numbers(r"The figure has $H=\begin{pmatrix}@&@\\@&@\end{pmatrix}$")
    assert entries == HESSIAN.ravel().tolist()
    pairs = read_numbers(r"$\lambda=@$ along $(@,@)$ and $\lambda=@$ along $(@,@)$")
    for eigenvalue, *vector in pairs[:3], pairs[3:]:
        assert sp.Matrix(2, 2, entries) * sp.Matrix(vector) == eigenvalue * sp.Matrix(vector)


def test_three_point_fit_rate_matches_text(read_numbers):
    A = sp.Matrix([[-1, 1], [0, 1], [1, 1]])
    mu, L = compute_eigenvalues(A.T * A / 3)
    assert read_numbers(
        r"So $\mu=@$, $L=@$, $\kappa=@$ and $\eta^*=@$, and every update divides the error by "
        "five: $q^*=@$"
    ) == [mu, L, L / mu, 2 / (L + mu), (L - mu) / (L + mu)]


def test_asymptotic_count_and_double_well_curvature_match_text(read_numbers):
    kappa, t = sp.symbols("kappa t", positive=True)
    assert read_numbers(r"k\approx\frac\kappa@\,\ln") == [
        sp.limit(kappa * sp.log((kappa + 1) / (kappa - 1)), kappa, sp.oo)
    ]
    curvature, minimiser = read_numbers("has curvature @ at its minimiser $t=@$")
    assert sp.diff((t**2 - 1) ** 2 / 2, t, 2).subs(t, minimiser) == curvature


def test_reference_counts_are_minimal_in_every_variant():
    exercise = load_catalog().get_exercise("count-steps")
    for g in exercise.variant_pool:
        q, epsilon = F(str(g.q)), F(str(g.epsilon))
        expected = {
            "k_error": find_least_power(q, epsilon),
            "k_gap": find_least_power(q * q, epsilon),
        }
        assert exercise.get_reference_answer(g) == expected


def test_eigenvalues_are_positive_integers_in_every_variant():
    exercise = load_catalog().get_exercise("spectrum-numbers")
    for g in exercise.variant_pool:
        exact = compute_eigenvalues(g.H)
        assert all(value.is_Integer and value > 0 for value in exact)
        assert exercise.get_reference_answer(g)["mu_and_L"] == pytest.approx(
            [int(v) for v in exact]
        )


def test_contraction_factor_equals_r_at_interval_endpoints():
    for g in load_catalog().get_exercise("fast-enough-steps").variant_pool:
        ends = (1 - g.r) / g.mu, (1 + g.r) / g.L
        assert ends[0] < ends[1]
        assert [max(abs(1 - eta * g.mu), abs(1 - eta * g.L)) for eta in ends] == [g.r, g.r]


def get_plotted_factors(monkeypatch, exercise, given, answer):
    """Return the final ratio of the measured and the predicted curve in the feedback figure."""
    curves = []

    def record_curve(ax, errors, **style):
        curves.append(errors)
        ax.plot(errors, **style)

    monkeypatch.setattr("descent_grader.plotting.interactive.are_figures_disabled", lambda: False)
    monkeypatch.setattr(primitives, "log_error", record_curve)
    (part,) = exercise.parts
    assert part.render_figure(exercise.observe_answers(answer), given)
    return [curve[-1] / curve[-2] for curve in curves]


@pytest.mark.parametrize("exercise_id", ["factor-formula", "gap-factor"])
def test_plotted_rate_matches_measured_rate_only_if_correct(monkeypatch, exercise_id):
    exercise = load_catalog().get_exercise(exercise_id)
    for g in exercise.variant_pool:
        measured, line = get_plotted_factors(
            monkeypatch, exercise, g, exercise.get_reference_answer(g)
        )
        assert line == pytest.approx(measured, rel=1e-4)
    g = exercise.variant_pool[0]
    for answer in exercise.parts[0].get_mistake_answers(g).values():
        measured, line = get_plotted_factors(monkeypatch, exercise, g, answer)
        assert abs(line - measured) > 0.1


def compute_sizes_by_iteration(H, e0, eta, k):
    for _step in range(k):
        e0 = e0 - eta * H @ e0
    values, vectors = np.linalg.eig(H)
    return [abs(vectors[:, j] @ e0) for j in np.argsort(values)]


def standardise_with_lists(x):
    mean = sum(x) / len(x)
    s = (sum((value - mean) ** 2 for value in x) / len(x)) ** 0.5
    if s == 0:
        raise ValueError
    return [(value - mean) / s for value in x]


def fit_line_with_course_lib(x, y):
    z, scaling = course_lib.standardise(x)
    return scaling.to_original(-course_lib.gradient(course_lib.LINE, z, y, [0, 0]))


BALANCE = "abs(1 - eta mu) = abs(1 - eta L);"
MAX_FACTOR = "max(abs(1 - eta mu), abs(1 - eta L));"
SQUARES = "mu^2 E^2 <= G^2;"
POWER = "q^k <= epsilon;"

CORRECT_ANSWERS = {
    ("direction-sizes", "direction_sizes"): [compute_sizes_by_iteration],
    ("factor-formula", "q_of_eta"): ["max(1-2eta, 7eta-1)", "abs(1-η(L+μ)/2)+η(L−μ)/2"],
    ("gap-factor", "gap_factor"): ["1 - 6 eta + 9 eta^2", "max(|1-eta mu|, |1-eta L|)^2"],
    ("gradient-to-bounds", "error_chain"): [
        SQUARES + "<=> E^2 <= G^2/mu^2; <=> E <= G/mu",
        SQUARES + "=> sqrt(mu^2 E^2) <= sqrt(G^2); => G/mu >= E",
        SQUARES + "=> (G - mu E)(G + mu E) >= 0; => E <= G/mu",
    ],
    ("gradient-to-bounds", "gap_chain"): ["D; <= L/2 E^2; <= L/2 (G/mu)^2"],
    ("best-step", "step_chain"): [
        BALANCE + "<=> (1 - eta mu)^2 = (1 - eta L)^2; <=> eta = 2/(mu + L)",
        BALANCE + "=> eta = 0 or eta (L + mu) = 2; => eta = 2/(L + mu)",
    ],
    ("best-step", "rate_chain"): [
        MAX_FACTOR + "= eta L - 1; = (L - mu)/(L + mu)",
        MAX_FACTOR + "= |1 - eta mu|; = (kappa - 1)/(kappa + 1)",
    ],
    ("spectrum-numbers", "q_star"): [F(10, 18), "1 - 2/(7/2 + 1)", 0.5556],
    ("fast-enough-steps", "fast_steps"): ["[1/4, 3/10]", "eta >= 0.25 and eta <= 0.3"],
    ("step-count-rule", "count_chain"): [
        POWER + "<=> ln(q^k) <= ln(epsilon); <=> k >= ceil(ln(epsilon)/ln(q))",
        POWER + "<=> k ln(1/q) >= ln(1/epsilon); <=> k >= ln(1/epsilon)/ln(1/q)",
    ],
    ("count-steps", "k_error"): [66, 66.0, "ceil(ln(1000)/ln(10/9))"],
    ("slow-at-best", "slow_H"): [[[2, -1.99], [-1.99, 2]], 2 - 1e-9 * (1 - np.eye(2))],
    ("standardise-fit", "standardised"): [standardise_with_lists],
    ("standardise-fit", "line_in_one_step"): [lambda x, y: np.polyfit(x, y, 1)],
}
INCORRECT_ANSWERS = {
    ("factor-formula", "q_of_eta"): ["5/9"],
    ("gradient-to-bounds", "gap_chain"): ["D; <= L G^2/(2 mu^2)"],
    ("fast-enough-steps", "fast_steps"): ["max(|1 - 2 eta|, |1 - 5 eta|) <= 1/2"],
    ("slow-at-best", "slow_H"): [[[2, 2], [2, 2]], [[2, 1.98], [1.98, 2]], [[2, 0], [0, 2]]],
    ("standardise-fit", "standardised"): [lambda x: (x - x.mean()) / x.std()],
    ("standardise-fit", "line_in_one_step"): [fit_line_with_course_lib],
}


def flatten_cases(table):
    return [(*key, answer) for key, answers in table.items() for answer in answers]


@pytest.mark.parametrize(("exercise_id", "name", "answer"), flatten_cases(CORRECT_ANSWERS))
def test_alternative_correct_answers_get_full_credit(exercise_id, name, answer):
    verdict = assess_part(exercise_id, name, answer)
    assert verdict.status == "right", verdict.message


@pytest.mark.parametrize(("exercise_id", "name", "answer"), flatten_cases(INCORRECT_ANSWERS))
def test_incorrect_answers_are_rejected(exercise_id, name, answer):
    assert assess_part(exercise_id, name, answer).status == "wrong"


@pytest.mark.parametrize(
    ("start", "step", "status"),
    [
        ((1, 0), 1, "right"),
        ((1, 0.001), 0.21, "right"),
        ((1, 1), 0.19, "right"),
        ((1, 1), 0.1, "wrong"),
        ((0, 1), 0.2, "wrong"),
        ((0, 0), 0.1, "wrong"),
        ((0, 1), 0, "wrong"),
    ],
)
def test_beat_best_step_status(start, step, status):
    assert course_lib.assess("beat-best-step", start, step).status == status


@pytest.mark.parametrize("raises", [True, False])
def test_sample_std_is_diagnosed_with_or_without_input_validation(raises):
    def standardised(x):
        if raises and x.std() == 0:
            raise ValueError
        return (x - x.mean()) / x.std(ddof=1)

    assert assess_part("standardise-fit", "standardised", standardised).mistake == "std-ddof-one"


def test_lesson_declares_required_mistake_codes():
    declared = {
        code.partition("/")[0]
        for exercise in lesson04.EXERCISES
        for part in exercise.parts
        for code in part.get_mistake_answers(exercise.variant_pool[0])
    }
    assert declared >= {
        *("rate-no-abs", "rate-one-end", "q-vs-q-squared", "kappa-inverted", "count-floor"),
        *("diagonal-as-spectrum", "inequality-flipped", "std-ddof-one", "intercept-not-restored"),
    }


def test_logarithm_ratios_match_text(read_numbers):
    epsilon, ratio, step, best_ratio = read_numbers(
        r"$\varepsilon=@$, the ratio of the logarithms is $@$ at $\eta=@$ and $@$ at the best step"
    )
    expected = [round(F(math.log(epsilon, q)), 2) for q in (1 - step, F(99, 101))]
    assert [ratio, best_ratio] == expected


@pytest.mark.parametrize(
    ("exercise_id", "name", "answer", "mistake"),
    [
        ("spectrum-numbers", "eta_star", F(1, 7), "surest-as-best-step"),
        ("spectrum-numbers", "q_star", F(5, 7), "surest-as-best-step"),
        ("fast-enough-steps", "fast_steps", "(0, 0.3]", "no-lower-end"),
        ("fast-enough-steps", "fast_steps", "[0.1, 0.75]", "either-direction"),
        ("count-steps", "k_gap", 132, "gap-slower"),
        ("gradient-to-bounds", "gap_chain", "D; <= G^2/(2mu)", "sharper-bound-assumed"),
    ],
)
def test_known_mistakes_are_diagnosed(exercise_id, name, answer, mistake):
    assert assess_part(exercise_id, name, answer).mistake == mistake


@pytest.mark.parametrize(
    ("exercise_id", "name", "answer"),
    [
        ("gradient-to-bounds", "gap_chain", "D; = J - J^*; <= L G^2/(2 mu^2)"),
        ("gap-factor", "gap_factor", "q^2"),
    ],
)
def test_substituting_an_alias_gets_zero_credit(exercise_id, name, answer):
    assert assess_part(exercise_id, name, answer).credit == 0
