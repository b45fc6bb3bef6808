"""Lesson 08: the numbers in its text, and verdicts on answers other than the references."""

import math
import re

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from course_lib.checking import Given
from descent_grader.formulas import extract_result
from descent_grader.questions.derivation import build_part_spec
from descent_lessons.lesson08 import penguin_data
from descent_lessons.lesson08.exercises import rates, regularisation
from descent_lessons.lesson08.families import fits, guarantees
from tests.lessons.lesson_helpers import assess_part


def compute_iterates(A, y, steps):
    eta, thetas = 4 * len(y) / np.linalg.norm(A, 2) ** 2, [np.zeros(3)]
    for _ in range(steps):
        thetas.append(thetas[-1] - eta * A.T @ (expit(A @ thetas[-1]) - y) / len(y))
    return thetas


def fit_with_sklearn(A, y, lam):
    model = LogisticRegression(
        alpha=lam * len(y), fit_intercept=False, solver="newton-cholesky", tol=1e-12
    )
    return model.fit(A, y).coef_[0]


def test_opening_runs_match_text(read_numbers):
    k, threshold = read_numbers("After @ updates both gradient norms are below @,")
    summaries = {}
    for species in "Chinstrap", "Gentoo":
        A, y = penguin_data.load_problem(species)
        thetas = compute_iterates(A, y, 10_000)
        assert np.linalg.norm(A.T @ (expit(A @ thetas[int(k)]) - y)) / len(y) < threshold
        summaries[species] = [np.sum((A @ thetas[-1] > 0) != y), len(y)]
    assert summaries["Chinstrap"] == read_numbers("with @ of its @ birds misclassified")
    assert summaries["Gentoo"] == [0, *read_numbers("gets all @ birds right")]
    norms = np.linalg.norm([thetas[int(k)], thetas[-1]], axis=1)
    assert norms == pytest.approx(read_numbers("goes from @ to @, and will"), abs=0.05)


@pytest.mark.parametrize(("species", "is_separable"), [("Chinstrap", False), ("Gentoo", True)])
def test_only_gentoo_problem_is_separable(species, is_separable):
    A, y = penguin_data.load_problem(species)
    result = linprog(np.zeros(3), (1 - 2 * y)[:, None] * A, -np.ones(len(y)), bounds=(None, None))
    assert result.success == is_separable


def test_overflow_threshold_matches_text(read_numbers):
    assert read_numbers("ends near $e^{@}$") == [math.floor(math.log(np.finfo(float).max))]


@pytest.mark.parametrize(("lam", "is_convex_bound_lower"), [(1e-3, True), (1e-1, False)])
def test_both_theorems_bound_measured_gaps(lam, is_convex_bound_lower):
    gaps, L, squared_errors = penguin_data.measure_gaps(lam, 200)
    minimiser = fit_with_sklearn(*penguin_data.load_problem("Chinstrap"), lam)
    assert squared_errors[0] == pytest.approx(minimiser @ minimiser)
    k = np.arange(1, 201)
    convex, strongly_convex = L * squared_errors[0] / (2 * k), gaps[0] * (1 - lam / L) ** k
    assert (gaps[1:] <= np.minimum(convex, strongly_convex) + 1e-15).all()
    assert (convex[-1] < strongly_convex[-1]) == is_convex_bound_lower


@pytest.mark.parametrize("exercise", [rates.CONVEX_RATE, rates.STRONG_CONVEXITY_RATE])
def test_derived_rate_is_plotted_above_measured_run(exercise):
    (part,), given = exercise.parts, Given({})
    result = extract_result(
        part.get_reference_answer(given)[part.name], build_part_spec(part, given)
    )
    measured = part.rate.measured(given)
    predicted = np.array(part.rate.predict_errors(result, given, measured))
    assert (predicted[1:] >= measured[1:]).all() and predicted[-1] < predicted[1] / 10


def test_training_set_matches_text(read_numbers):
    bills, y = penguin_data.load_bills("Chinstrap")
    masks = penguin_data.split_rows(len(y), 0)
    assert (np.sum(masks, axis=0) == 1).all()
    assert read_numbers("We train on only @ of") == [masks[0].sum()]
    A = penguin_data.build_design_matrix(bills, bills[masks[0]])[masks[0]]
    exponent, bound = read_numbers(r"At $\lambda=10^{@}$ our bound on $\kappa$ is above @,")
    assert np.linalg.norm(A, 2) ** 2 / (4 * len(A)) / 10**exponent > bound


def test_held_out_losses_match_sklearn():
    bills, y = penguin_data.load_bills("Chinstrap")
    exercise, chosen_indices = regularisation.PENGUIN_VALIDATION, []
    for given in exercise.variant_pool:
        fold = (np.arange(len(y)) - given.offset) % 5
        A = np.c_[StandardScaler().fit(bills[fold == 0]).transform(bills), np.ones(len(y))]
        thetas = [fit_with_sklearn(A[fold == 0], y[fold == 0], 10.0**-n) for n in range(1, 6)]
        validation, test = (
            [log_loss(y[rows], expit(A[rows] @ theta)) for theta in thetas]
            for rows in (np.isin(fold, [1, 2]), np.isin(fold, [3, 4]))
        )
        chosen_indices.append(np.argmin(validation))
        answer = exercise.get_reference_answer(given)
        assert answer["validation_losses"] == pytest.approx(validation, rel=1e-5)
        assert answer["test_loss"] == pytest.approx(test[chosen_indices[-1]], rel=1e-5)
    # The worked solution says that the minimum is interior, and differs for one offset.
    assert sorted(chosen_indices) == [2, 2, 2, 3]


@pytest.mark.parametrize(
    ("exercise_id", "name", "answer"),
    [
        (
            "ridge-conditioning",
            "conditioning_steps",
            "Since μ+λ>0, L+λ ≤ Kμ+Kλ, so (1-K)λ ≤ Kμ-L.;Dividing by 1-K<0 gives λ ≥ (Kμ-L)/(1-K).",
        ),
        (
            "ridge-conditioning",
            "conditioning_steps",
            "1 + (L-mu)/(mu+lam) <= K;mu + lam >= (L-mu)/(K-1);lam >= (L-mu)/(K-1) - mu",
        ),
        (
            "convex-one-step",
            "one_step_proof",
            "Expanding, L/2 (||e||^2 - ||e - g/L||^2) = g^T e - ||g||^2/(2L).;"
            "By convexity this is >= D_0 - ||g||^2/(2L) >= D_1.",
        ),
        (
            "convex-rate",
            "convex_rate_proof",
            "Summing, D_1 + ... + D_k <= L/2 (S_0 - S_k) <= L S_0/2.;"
            "The gaps decrease, so k D_k <= D_1 + ... + D_k.;Hence D_k <= L S_0/(2k).",
        ),
        (
            "convex-rate",
            "convex_rate_proof",
            "Since the gap never rises, D_k <= D_(j+1) for j < k. So;"
            "k D_k <= sum_(j=0)^(k-1) D_(j+1) <= L/2 (S_0 - S_k) <= L S_0/2;D_k <= L S_0/(2k)",
        ),
        (
            "convex-rate",
            "convex_rate_proof",
            "D_k <= D_(k-1) <= ... <= D_1;k D_k <= sum_(j=1)^k D_j <= L/2 (S_0 - S_k) <= L S_0/2;"
            "D_k <= L S_0/(2k)",
        ),
        (
            "strong-convexity-rate",
            "strong_rate_steps",
            "Let c = η(1 - Lη/2).;D_1 ≤ D_0 - cG² ≤ D_0 - 2μc D_0 = (1 - 2μc) D_0",
        ),
        (
            "strong-convexity-rate",
            "strong_rate_steps",
            "D_0 - D_1 >= eta (1 - L eta/2) G^2 >= 2 mu eta (1 - L eta/2) D_0;"
            "Therefore D_1 <= (1 - 2 mu eta (1 - L eta/2)) D_0",
        ),
        ("early-stopping-share", "stopped_share", "c_k/c^* = 1-(1-ηh)^k"),
        ("early-stopping-share", "stopped_share", r"\frac{c_k}{c^*} = 1-(1-\eta h)^k"),
        ("convex-coefficients", "convex_c", "[-3/2, 3/2]"),
        ("separable-loss", "confident_theta", (10**30, -25 * 10**29)),
        ("flat-minimum", "flat_t", 1.993),
    ],
)
def test_alternative_answer_gets_full_credit(exercise_id, name, answer):
    assert assess_part(exercise_id, name, answer).status == "right"


@pytest.mark.parametrize(
    ("exercise_id", "name", "answer"),
    [
        ("convex-rate", "convex_rate_proof", "D_k <= L S_0/(2k) + 0 = L S_0/(2k)"),
        ("convex-one-step", "one_step_proof", "D_1 <= L/2 (||e||^2 - ||e - g/L||^2)"),
        ("flat-minimum", "flat_t", 2.008),
        ("early-stopping-share", "stopped_share", "eta/h = 1-(1-eta h)^k"),
        ("early-stopping-share", "stopped_share", "c_k/c^* = (1-eta h)^k"),
    ],
)
def test_invalid_answer_gets_no_credit(exercise_id, name, answer):
    assert assess_part(exercise_id, name, answer).credit == 0


@pytest.mark.parametrize(
    ("exercise_id", "name", "answer", "expected_mistake"),
    [
        ("early-stopping-share", "stopped_share", "1 - e^(-k eta h)", "share-approximated"),
        (
            "strong-convexity-rate",
            "strong_rate_steps",
            "D_1 <= D_0 - G^2/(2L) <= (1 - mu/L) D_0",
            "step-size-fixed",
        ),
        (
            "convex-rate",
            "convex_rate_proof",
            "k D_k <= sum_(j=0)^(k-1) D_(j+1);<= sum_(j=0)^(k-1) L/2 (S_j - S_(j+1));"
            "= L/2 (S_0 - S_(k-1));<= L S_0/2;D_k <= L S_0/(2k)",
            "telescope-short",
        ),
    ],
)
def test_mistake_is_diagnosed(exercise_id, name, answer, expected_mistake):
    assert assess_part(exercise_id, name, answer).mistake == expected_mistake


def generate_answers(family):
    """Yield the statement without whitespace and the reference answer of 25 instances."""
    for seed in range(25):
        instance = family.generate_instance(str(seed))
        answer = instance.get_reference_answer(instance.select_variant())
        yield "".join(instance.statement.split()), answer


def parse_latex(text):
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"(\1/\2)", text)
    text = re.sub(r"\\left|\\right|\\[,;]|\\", "", text).replace("e^", "E^")
    text = re.sub(r"ln(\d+)", r"ln(\1)", text).translate(str.maketrans("{}", "()"))
    return sp.parse_expr(text, transformations="all")


def read_formula(statement, prefix):
    return parse_latex(re.search(re.escape(prefix) + r"([^$]*)\$", statement)[1])


def test_logistic_update_key_matches_symbolic_gradient():
    a, b = sp.symbols("a b")
    for statement, answer in generate_answers(fits.logistic_update):
        x, y, intercept = (read_formula(statement, prefix) for prefix in ("$x=", "$y=", "$b="))
        terms = [sp.log(1 + sp.exp(a * u + b)) - v * (a * u + b) for u, v in zip(x, y, strict=True)]
        scale = -read_formula(statement, r"\eta=") if r"\eta" in statement else 1
        expected = [scale * sum(terms).diff(each).subs({a: 0, b: intercept}) for each in (a, b)]
        assert [entry * len(x) for entry in answer["logistic_pair"]] == expected


def test_ridge_by_hand_key_is_stationary():
    for statement, answer in generate_answers(fits.ridge_by_hand):
        x, y, lam = (read_formula(statement, prefix) for prefix in ("$x=", "$y=", r"$\lambda="))
        A, theta = sp.Matrix([[u, 1] for u in x]), sp.Matrix(answer["ridge_line"])
        penalty = lam * sp.diag(1, int("b^2" in statement)) * theta
        assert (A.T * (A * theta - sp.Matrix(y)) / len(x) + penalty).is_zero_matrix


def test_convexity_condition_key_attains_required_curvature():
    t, c = sp.symbols("t c")
    for statement, answer in generate_answers(guarantees.convexity_condition):
        threshold = sp.Rational(answer["curvature_condition"].removeprefix("c >= "))
        curvature = read_formula(statement, "$J(t)=").subs(c, threshold).diff(t, 2)
        mu = re.search(r"\$(\d)\$-strongly", statement)
        minimum = sp.lambdify(t, curvature)(np.linspace(-6, 6, 24_001)).min()
        assert minimum == pytest.approx(int(mu[1]) if mu else 0, abs=1e-3)
