import random

import numpy as np
import pytest

from course_lib.formulas import compare, follow, read_back, value

RANDOM_VECTOR = ["g random", "w, g in R^p"]
LOGISTIC = ["X in R^(n x p)", "w in R^p", "y in R^n"]
RIDGE = [*LOGISTIC, "lambda > 0"]
LITERAL = ["H = [[2, 1], [1, 2]]"]
SPECTRUM = ["0 < mu <= L", r"mu I \preceq H \preceq L I"]
GEOMETRIC = ["0 < beta < 1"]
LOSSES = ["J, G in R^(0..N)"]
RESIDUALS = ["x, y in R^m", "r_i = a x_i + b - y_i", "J = sum_i r_i^2/(2 m)"]
ITERATES = ["w_t, g_t in R^p", "u in R^p", "w_(t+1) = w_t - eta g_t"]

COMPARISONS = [
    ("wrong", "E[g]^2", "E[g^2]", ["g random"]),
    ("wrong", "E[g]^2", "E[g^2]", []),
    ("wrong", "0", "Var(g)/b", ["g random", "b > 0"]),
    ("wrong", "0", "Var(g)/b", []),
    ("right", "E[a X + b]", "a E[X] + b", ["X random"]),
    ("right", r"\mathbb{E}[X^2] - \mathbb{E}[X]^2", "Var(X)", ["X random"]),
    ("right", "E(X - E X)^2", "Var(X)", ["X random"]),
    ("wrong", "E[X] E[Y]", "E[X Y]", ["X, Y random"]),
    ("right", "E[X] E[Y]", "E[X Y]", ["X, Y independent"]),
    ("right", "Var(X) + Var(Y) + 2 Cov(X, Y)", "Var(X + Y)", ["X, Y random"]),
    ("right", "mu^2 + s", "E[X^2]", ["X random", "E[X] = mu", "Var(X) = s"]),
    ("right", "||w||^2 - 2 eta w^T E[g] + eta^2 E||g||^2", "E||w - eta g||^2", RANDOM_VECTOR),
    ("wrong", "||w - eta E[g]||^2", "E||w - eta g||^2", RANDOM_VECTOR),
    ("right", "E||g||^2 - ||E[g]||^2", "Var(g)", RANDOM_VECTOR),
    ("right", "E_i[x_i^2]", "||x||^2/m", ["x in R^m"]),
    ("undecided", "E[x]", "x", []),
    ("right", "sum_(k=0)^inf beta^k", "1/(1 - beta)", GEOMETRIC),
    ("wrong", "sum_(k=1)^inf beta^k", "1/(1 - beta)", GEOMETRIC),
    ("wrong", "sum_(k=0)^inf beta^k", "1/(1 - beta)", ["beta > 1"]),
    ("right", "sum_(k=0)^inf k beta^k", "beta/(1 - beta)^2", GEOMETRIC),
    ("right", "1 + beta + beta^2 + ...", "1/(1 - beta)", GEOMETRIC),
    ("right", "sum_(k=1)^inf 1/k^2", "pi^2/6", []),
    ("right", "lim_(k->inf) (1 - beta^k)/(1 - beta)", "1/(1 - beta)", GEOMETRIC),
    ("wrong", r"\lim_{k \to \infty} beta^k", "0", ["0 < beta <= 1"]),
    ("right", "lim_(x->0) sin(x)/x", "1", []),
    ("undecided", "lim_(k->inf) c_k", "c_k", []),
    ("right", r"\int_0^1 s ds", "1/2", []),
    ("wrong", r"\int_0^1 s^2 \, ds", "1/2", []),
    ("right", "int_0^1 L s ||d||^2 ds", "L/2 ||d||^2", ["d in R^p"]),
    ("undecided", "int_(-a)^a 1/x^2 dx", "-2/a", ["a > 0"]),
    ("right", "int_1^a 1/x dx", "log(a)", ["a > 0"]),
    ("undecided", "lim_(x->24) x^(x^(x^x))", "a", []),
    ("right", "int_0^t e^(-s) ds", "1 - e^(-t)", []),
    ("right", "(1/n) sum_i (sigma(x_i^T w) - y_i) x_i", "X^T (sigma(X w) - y)/n", LOGISTIC),
    ("right", "(1/n) sum_i (sigma(x_i^T w) - y_i) x_i", "X^T (sigma(X w) - y)/n", []),
    ("right", "X^T (sigmoid(X w) - y)", "sum_i (sigma(x_i^T w) - y_i) x_i", LOGISTIC),
    ("wrong", "(1/n) sum_i (x_i^T w - y_i) x_i", "X^T (sigma(X w) - y)/n", LOGISTIC),
    ("right", "sum_i x_i x_i^T", "X^T X", LOGISTIC),
    ("right", "sigmoid(z)", "1/(1 + e^(-z))", []),
    ("right", "sigma(z)(1 - sigma(z))", "d/dz sigma(z)", []),
    ("right", "sigma(1 + x)", "sigma + sigma x", []),
    ("right", "(z)_+", "max(z, 0)", []),
    ("wrong", "(z)_+", "z", []),
    ("right", "||H||_2", "3", LITERAL),
    ("right", r"\lambda_{\max}(H)", "3", LITERAL),
    ("right", "lambda_max", "3", LITERAL),
    ("wrong", "lambda_min(H)", "3", LITERAL),
    ("right", "lambda_max(X^T X)", "||X||_2^2", LOGISTIC),
    ("wrong", "||X||_F", "||X||_2", LOGISTIC),
    ("right", r"H \succeq c I", "c <= 1", LITERAL),
    ("wrong", r"H \succ c I", "c <= 1", LITERAL),
    ("right", "2 w", "∇R(w)", ["R(w) = ||w||^2"]),
    ("right", "2 I", "∇^2 R(w)", ["R(w) = ||w||^2"]),
    ("right", "2 w", "∇ ||w||^2", []),
    ("right", "sum_i sum_j A_(ij)^2", "tr(A^T A)", ["A in R^(m x p)"]),
    ("right", "tr(A^T A)", "sum_i sum_j A_(ij)^2", []),
    ("wrong", "f(x) + f(y)", "f(x + y)", []),
    ("wrong", "f(x) + f(y)", "f(x + y)", ["f: R -> R"]),
    ("right", "2 f(x) f'(x)", "d/dx f(x)^2", []),
    ("right", "a b + a c", "a(b + c)", []),
    ("undecided", "f(x) - f(x) + x", "x", []),
    ("undecided", "O(x)", "x", []),
    ("undecided", "argmin_x x^2", "0", []),
    ("undecided", "min_x x^2", "0", ["m > 0"]),
    ("undecided", "softmax(x)", "x", []),
    ("wrong", "(a^b)^c", "a^(b c)", []),
    ("right", "(a^b)^c", "a^(b c)", ["a > 0"]),
    ("unreadable", "1 e-3", "0.001", []),
    ("unreadable", "0 < eta < 0,5", "0 < eta < 1/2", []),
    ("undecided", "0,5", "1/2", []),
    ("right", "G_0 + G_1 + ... + G_(N-1)", "sum_(k=0)^(N-1) G_k", LOSSES),
    ("wrong", r"G_1 + \dots + G_N", "sum_(k=0)^(N-1) G_k", LOSSES),
    ("right", "(J_0 - J_1) + ... + (J_(N-1) - J_N)", "J_0 - J_N", LOSSES),
    ("right", "J_0 - JN", "J_0 - J_N", LOSSES),
    ("undecided", "J(theta_0)", "J_0", LOSSES),
    ("right", "J_0 - J_1 + J_1 - J_2 + ... + J_(N-1) - J_N", "J_0 - J_N", LOSSES),
    ("right", "sum_i (∂J/∂r_i)(∂r_i/∂a)", "sum_i r_i x_i/m", RESIDUALS),
    ("wrong", "sum_i (∂J/∂r_i)(∂r_i/∂b)", "sum_i r_i x_i/m", RESIDUALS),
    ("right", "1 + 2 + ... + n", "n (n + 1)/2", ["n in N", "n >= 1"]),
    ("right", "q^n + ... + q + 1", "sum_(k=0)^n q^k", []),
    ("right", "x_1^2 + ... + x_m^2", "||x||^2", ["x in R^m"]),
    ("undecided", "1 + 3 + ... + n", "n", []),
    ("undecided", "G_0 - G_1 + ... + G_N", "G_0", LOSSES),
    ("undecided", "z_1 + ... + z_m", "m", []),
    ("right", "w_0 - eta sum_(t=0)^(T-1) g_t", "w_0 + sum_(t=0)^(T-1) (w_(t+1) - w_t)", ITERATES),
    ("wrong", "w_0 - eta sum_(t=1)^T g_t", "w_0 + sum_(t=0)^(T-1) (w_(t+1) - w_t)", ITERATES),
]

SMOOTH = ["f L-smooth", "x, y in R^p"]
TANGENT = ["f: R^p -> R", "u, w in R^p", "for all x, y: f(y) >= f(x) + ∇f(x)^T (y - x)"]
STEPS = [
    ("right", "(1/n) sum_i (sigma(x_i^T w) - y_i) x_i\n= X^T (sigma(X w) - y)/n", []),
    ("right", "sum_i (x_i^T w - y_i) x_i = X^T (X w - y)", []),
    ("wrong", "sum_i (x_i^T w + y_i) x_i = X^T (X w - y)", []),
    ("right", "(X^T X + lambda I) w = X^T y\n<=> w = (X^T X + lambda I)^(-1) X^T y", RIDGE),
    ("wrong", "(X^T X + lambda I) w = X^T y\n<=> w = (X^T X - lambda I)^(-1) X^T y", RIDGE),
    ("right", "f(w) - f(u)\n<= ∇f(w)^T (w - u)", ["f convex"]),
    ("wrong", "f(w) - f(u)\n<= ∇f(u)^T (w - u)", ["f convex"]),
    ("wrong", "f(w) - f(u)\n<= ∇f(w)^T (w - u)", ["f L-smooth"]),
    ("right", "f(y)\n<= f(x) + ∇f(x)^T (y - x) + L/2 ||y - x||^2", SMOOTH),
    ("wrong", "f(y)\n<= f(x) + ∇f(x)^T (y - x) + L/3 ||y - x||^2", SMOOTH),
    (
        "right",
        "f(x) - f(z)\n<= ||∇f(x)||^2/(2 mu)",
        ["f mu-strongly convex", "x, z in R^p", "∇f(z) = 0"],
    ),
    (
        "wrong",
        "f(x) - f(z)\n<= ||∇f(x)||^2/(4 mu)",
        ["f mu-strongly convex", "x, z in R^p", "∇f(z) = 0"],
    ),
    ("right", "f(w) - f(u)\n<= ∇f(w)^T (w - u)", TANGENT),
    ("wrong", "f(w) - f(u)\n<= ∇f(u)^T (w - u)", TANGENT),
    ("right", "f(E[X])\n<= E[f(X)]", ["f convex", "X random"]),
    ("wrong", "f(E[X])\n>= E[f(X)]", ["f convex", "X random"]),
    ("right", "E||g||^2\n<= G^2", [*RANDOM_VECTOR, "G > 0", "||g|| <= G"]),
    ("right", "||H v||\n<= L ||v||", [*SPECTRUM, "v in R^p"]),
    ("right", "lambda_max(H)\n<= L", SPECTRUM),
    ("wrong", "lambda_max(H)\n<= mu", SPECTRUM),
    (
        "right",
        "||w_(t+1) - u||^2\n= ||w_t - u||^2 - 2 eta g_t^T (w_t - u) + eta^2 ||g_t||^2",
        ITERATES,
    ),
    ("wrong", "(sum_i x_i)^2\n<= 8 sum_i x_i^2", ["x in R^m"]),
    ("wrong", "(sum_i x_i)^2\n<= 100 sum_i x_i^2", ["x in R^m"]),
    ("right", "(sum_i x_i)^2\n<= m sum_i x_i^2", ["x in R^m"]),
    ("wrong", "sum_i x_i^2\n< (sum_i x_i)^2", ["x in R^m", "x_i > 0"]),
    ("wrong", "sum_(k=0)^(N-1) (J_k - J_(k+1))\n= J_0 - J_(N+1)", ["J in R^(0..N)"]),
]


@pytest.mark.parametrize(("status", "answer", "reference", "assume"), COMPARISONS)
def test_comparison_has_expected_status(status, answer, reference, assume):
    verdict = compare(answer, reference, assume)
    assert verdict.status == status, verdict.message


@pytest.mark.parametrize(("status", "steps", "assume"), STEPS)
def test_step_has_expected_status(status, steps, assume):
    verdict = follow(steps, assume)
    assert verdict.status == status, verdict.message


@pytest.mark.parametrize(
    "reference", ["E[a X]", "argmin_x x^2", "O(1/k)", "softmax(z)", "int_0^1 x"]
)
def test_reference_with_unknown_meaning_raises(reference):
    with pytest.raises(ValueError, match="cannot read the reference"):
        compare("1", reference)


def test_counterexample_gives_distribution():
    values = compare("E[g]^2", "E[g^2]", ["g random"]).counterexample
    pairs = list(zip(*values["g"].values(), strict=True))
    assert sum(values["g"]["probabilities"]) == 1
    assert sum(p * x for x, p in pairs) ** 2 != sum(p * x**2 for x, p in pairs)


@pytest.mark.parametrize("seed", range(10))
def test_spectral_functions_match_numpy(seed):
    matrix = np.random.default_rng(seed).integers(-5, 6, (3, 3))
    symmetric = matrix + matrix.T
    smallest, _middle, largest = np.linalg.eigvalsh(symmetric)
    assert value(f"||{matrix.tolist()}||_2") == pytest.approx(np.linalg.norm(matrix, 2))
    assert value(f"lambda_max({symmetric.tolist()})") == pytest.approx(largest)
    assert value(f"lambda_min({symmetric.tolist()})") == pytest.approx(smallest)


@pytest.mark.parametrize("seed", range(5))
def test_series_matches_partial_sum(seed):
    rng = random.Random(seed)
    first, degree, numerator = rng.randint(0, 3), rng.randint(0, 3), rng.choice([-3, -1, 2, 4])
    expected = sum(k**degree * (numerator / 5) ** k for k in range(first, 400))
    assert value(f"sum_(k={first})^inf k^{degree} ({numerator}/5)^k") == pytest.approx(expected)


def test_deeply_nested_function_calls_get_verdict():
    answer = "f(" * 40 + "x" + ")" * 40
    assert compare(answer, "f(x)", ["f convex"]).status in ("wrong", "undecided")


def test_read_back_shows_extent_of_expectation():
    assert read_back("E[g]^2").read_as != read_back("E[g^2]").read_as
