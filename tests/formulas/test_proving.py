"""The prover proves true steps, refutes what sampling misses, and never proves a false step."""

import random

import psutil
import pytest

from descent_grader.formulas.claims import judge_claim
from descent_grader.formulas.equivalence.counterexample_search import search_counterexample
from descent_grader.formulas.equivalence.judgement import Claim
from descent_grader.formulas.numeric.scalars import use_working_precision
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.proving.prover import Prover
from descent_grader.formulas.proving.rational import Rational
from descent_grader.formulas.semantics.assumptions import build_context

VECTORS = ["A in R^(m x p)", "y, r in R^m", "u, v, h in R^p"]
DATA = ["x, y in R^m"]
SEQUENCES = ["J, G in R^(0..N+1)", "c > 0", "J_(k+1) <= J_k - c G_k", "B <= J_k"]
SMOOTH = ["J: R^p -> R", "w in R^p", "g = ∇J(w)", "d = -eta g", "L > 0", "eta > 0"]
SMOOTH += ["J(w + d) <= J(w) + g^T d + L/2 ||d||^2"]

TANGENT = ["f: R^p -> R", "u, w in R^p", "for all x, y: f(y) >= f(x) + ∇f(x)^T (y - x)"]

# The given side, the sign, a true and a false claimed side, and the assumptions.
CASES = [
    ("(k - 1)/(k + 1)", "=", "(L - mu)/(L + mu)", "(L - mu)/L", ["0 < mu <= L", "k = L/mu"]),
    ("x", "=", "x (x^2 + 1)/(x^2 + 1)", "x^2/x", []),
    ("J(t - eta J'(t))", "=", "c t^2 (1 - 2 c eta)^2", "c t^2 (1 - c eta)^2", ["J(t) = c t^2"]),
    ("|1 - eta L| < 1", "<=>", "0 < eta < 2/L", "0 < eta <= 2/L", ["L > 0"]),
    ("max(|1 - a|, |1 - b|)", "=", "max(1 - a, b - 1)", "1 - a", ["a <= b"]),
    ("sqrt(a^2 b^2) <= c", "=>", "a b <= c", "a <= c", []),
    ("q^k <= eps", "<=>", "k >= ln(eps)/ln(q)", "k <= ln(eps)/ln(q)", ["0 < q < 1", "eps > 0"]),
    ("q^(k + 1)", "<=", "q^k", "q^(k + 2)", ["0 < q < 1"]),
    ("(1 - 1/a)^k", "<=", "exp(-k/a)", "exp(-2 k/a)", ["a > 1", "k > 0"]),
    ("exp(-k/a)", "<=", "eps", "eps/2", ["a > 1", "eps > 0", "k >= a ln(1/eps)"]),
    ("exp(a) exp(b)", "=", "exp(a + b)", "exp(a b)", []),
    ("ln(a b)", "=", "ln(a) + ln(b)", "ln(a) ln(b)", ["a > 0", "b > 0"]),
    ("ln(a^2)", "=", "2 ln(sqrt(a^2))", "2 ln(a)", []),
    ("||r + A h||^2", "=", "||r||^2 + 2 h^T A^T r + ||A h||^2", "||r||^2 + ||A h||^2", VECTORS),
    ("||r + A h||^2", ">=", "||r||^2", "||r||^2 + 2 ||A h||^2", [*VECTORS, "A^T r = 0"]),
    ("u^T v", "<=", "||u|| ||v||", "||u|| ||v||/2", VECTORS),
    ("||u + v||^2", "<=", "2 ||u||^2 + 2 ||v||^2", "1.99 (||u||^2 + ||v||^2)", VECTORS),
    (
        "∇J(theta)",
        "=",
        "2 A^T (A theta - y)",
        "A^T (A theta - y)",
        [*VECTORS, "theta in R^p", "J(theta) = ||A theta - y||^2"],
    ),
    ("J(w + d)", "<=", "J(w) - eta (1 - L eta/2) ||g||^2", "J(w) - eta ||g||^2", SMOOTH),
    (
        "sum_i (a x_i + b)^2",
        "=",
        "a^2 ||x||^2 + 2 a b sum_i x_i + m b^2",
        "a^2 ||x||^2 + b^2",
        DATA,
    ),
    ("sum_i (x_i - c)", "=", "0", "1", [*DATA, "c = (sum_i x_i)/m"]),
    (
        "dJ/da",
        "=",
        "2 sum_i r_i x_i",
        "sum_i r_i x_i",
        [*DATA, "r_i = a x_i - y_i", "J = sum_i r_i^2"],
    ),
    ("sum_i y_i x_i^2", ">=", "mu ||x||^2", "2 mu ||x||^2", [*DATA, "y_i >= mu", "mu > 0"]),
    ("c sum_(k=0)^(N-1) G_k", "<=", "sum_(k=0)^(N-1) (J_k - J_(k+1))", "J_1 - J_N", SEQUENCES),
    ("sum_(k=0)^(N-1) (J_k - J_(k+1))", "=", "J_0 - J_N", "J_0 - J_(N+1)", SEQUENCES),
    ("f(w) - f(u)", "<=", "∇f(w)^T (w - u)", "∇f(u)^T (w - u)", ["f convex", "u, w in R^p"]),
    (
        "f(w - ∇f(w)/L)",
        "<=",
        "f(w) - ||∇f(w)||^2/(2L)",
        "f(w) - ||∇f(w)||^2/L",
        ["f L-smooth", "w in R^p", "L > 0"],
    ),
    (
        "f(w) - f(u)",
        ">=",
        "mu/2 ||w - u||^2",
        "mu ||w - u||^2",
        ["f mu-strongly convex", "u, w in R^p", "∇f(u) = 0", "mu > 0"],
    ),
    ("f(w) - f(u)", "<=", "∇f(w)^T (w - u)", "∇f(u)^T (w - u)", TANGENT),
    ("Var(a X + b)", "=", "a^2 (E[X^2] - E[X]^2)", "a^2 E[X^2]", ["X random"]),
    (
        "E[||w - eta g||^2]",
        "=",
        "||w||^2 - 2 eta w^T E[g] + eta^2 E[||g||^2]",
        "||w - eta E[g]||^2",
        ["g random", "w, g in R^p"],
    ),
    ("E[X Y]", "<=", "(E[X^2] + E[Y^2])/2", "E[X] E[Y]", ["X, Y random"]),
    ("J_0 - J_N", "<=", "J_0 - B", "J_1 - B", SEQUENCES),
]


def build_claim(given, sign, claimed, assume):
    context = build_context(tuple(assume), (given, claimed))
    bind = context.bind_predicate if sign in ("<=>", "=>") else context.bind
    left, right = (bind(parse_formula(text, context.declared_names)) for text in (given, claimed))
    return context, Claim(left, sign, right)


def is_proved_without_search(context, claim):
    with use_working_precision():
        return Prover(context.domain, claim).is_proved


@pytest.mark.parametrize(("given", "sign", "true_side", "false_side", "assume"), CASES)
def test_true_step_is_proved_and_its_false_neighbour_is_not(
    given, sign, true_side, false_side, assume
):
    assert judge_claim(*build_claim(given, sign, true_side, assume)).is_proved
    assert not is_proved_without_search(*build_claim(given, sign, false_side, assume))


def test_narrow_region_is_refuted_with_an_exact_counterexample():
    point = judge_claim(
        *build_claim("(x y - 3)^2 + (x + y - 4.1)^2", ">=", "0.001", [])
    ).counterexample
    x, y = float(point["x"]), float(point["y"])
    assert (x * y - 3) ** 2 + (x + y - 4.1) ** 2 < 0.001


def test_assumptions_with_only_irrational_solutions_are_decided():
    assume = ["a - b = 4", "a b = 1"]
    assert judge_claim(*build_claim("a^2 + b^2", "=", "18", assume)).is_proved
    assert judge_claim(*build_claim("a^2 + b^2", "=", "16", assume)).outcome == "false"


def test_contradictory_assumptions_prove_nothing():
    assert judge_claim(*build_claim("a", "=", "2", ["a^2 + b^2 < 0"])).outcome == "undecided"


TEMPLATES = "(§+§) (§-§) (§*§) (§/§) (§)^2 (§)^(§) abs(§) max(§,§) sqrt(§) ln(§) exp(§) floor(§)"


def generate_expression(rng, depth):
    if not depth or rng.random() < 0.25:
        return rng.choice(["a", "a", "b", "k", "0", "1", "2", "(-1)", "(1/2)"])
    first, *rest = rng.choice(TEMPLATES.split()).split("§")
    return first + "".join(generate_expression(rng, depth - 1) + piece for piece in rest)


@pytest.mark.parametrize("seed", range(2))
def test_no_claim_that_the_search_refutes_is_proved(seed):
    rng, refuted_count = random.Random(seed), 0
    for _ in range(60):
        sides = [generate_expression(rng, 2) for _ in range(2)]
        assume = ["k in Z", *rng.sample(["a > 0", "b < 0", "a <= b + 3"], rng.randrange(3))]
        context, claim = build_claim(sides[0], rng.choice(["=", "<=", "<"]), sides[1], assume)
        with use_working_precision():
            is_refuted = search_counterexample(context.domain, claim, 100_000).outcome == "false"
        refuted_count += is_refuted
        assert not (is_refuted and is_proved_without_search(context, claim)), (sides, claim.sign)
    assert refuted_count > 20


def test_rational_functions_do_not_leak_memory():
    """Formatting a polynomial leaks 3 kB in python-flint 0.9, which would be 60 MB here."""
    x, y = map(Rational.from_variable, (0, 1))
    polynomial = ((x + y) ** 3).numerator
    initial_rss = psutil.Process().memory_info().rss
    for _ in range(10_000):
        assert Rational(polynomial) in {Rational(polynomial)}
    assert psutil.Process().memory_info().rss - initial_rss < 20e6
