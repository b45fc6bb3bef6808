import pytest

from course_lib.formulas import follow
from descent_grader.formulas.claims import judge_in_domain

BOUND = ["g in R^p", "d = -eta g", "L > 0", "J_new <= J + g^T d + L/2 ||d||^2", "0 < eta < 2/L"]
DESCENT = "J_new\n<= J + g^T d + L/2 ||d||^2\n= J - eta ||g||^2 + L eta^2/2 ||g||^2\n"
COUNT = ["0 < q < 1", "0 < eps < 1", "k in Z"]
SPECTRUM = ["0 < mu <= L", "mu I <= H <= L I", "e in R^p", "eta > 0"]
FIT = ["A in R^(m x p)", "y in R^m", "theta, h in R^p"]
VECTORS = ["g, d in R^p", "||g|| > 0", "||d|| > 0"]

VALID_DERIVATIONS = [
    (DESCENT + "<= J", BOUND),
    ("g^T d\n<= ||g|| ||d||\n<= (||g||^2 + ||d||^2)/2", VECTORS),
    ("||g + d||^2\n= ||g||^2 + 2<g,d> + ||d||^2", VECTORS),
    ("exp(x)\n>= 1 + x", []),
    ("a^2 + b^2\n>= 1/2", ["a + b = 1"]),
    ("sum_i w_i x_i^2\n>= (sum_i w_i x_i)^2", ["w_i > 0", "sum_i w_i = 1"]),
    ("||A(theta+h) - y||^2\n= ||A theta - y||^2 + ||A h||^2", [*FIT, "A^T (A theta - y) = 0"]),
    ("∇J(theta)\n= A^T (A theta - y)/m", [*FIT, "J(theta) = ||A theta - y||^2/(2m)"]),
    ("||(I - eta H) e||\n<= max(|1 - eta mu|, |1 - eta L|) ||e||", SPECTRUM),
    ("1/m sum_i (x_i - xbar)\n= 1/m sum_i x_i - x̄\n= 0", ["x in R^m"]),
    ("sum_{k=0}^{n-1} q^k\n= (1 - q^n)/(1 - q)", ["0 < q < 1"]),
    ("2t(t^2 - 1) = 0\n⇔ t = 0 or t^2 = 1\n⇔ t in {-1, 0, 1}", []),
    ("a sum_i x_i^2 = sum_i x_i y_i\n<=> a = sum_i x_i y_i / sum_i x_i^2", ["sum_i x_i^2 > 0"]),
    ("sum_(k=0)^(N-1) J_k - J_(k+1)\n= J_0 - J_N", ["J in R^(0..N)"]),
    ("x = 2\n=> x^2 = 4", []),
    ("q* = 1 - 2mu/(L + mu)\n= (L - mu)/(L + mu)  # one fraction", ["0 < mu <= L"]),
    (r"\begin{aligned} (a+b)^2 &= (a+b)(a+b) \\ &= a^2+2ab+b^2 \end{aligned}", []),
    ("\\begin{aligned}\n& (x + 1)^2 \\\\\n&= x^2 + 2x + 1\n\\end{aligned}", []),
    (["(a + b)^2", "= a^2 + 2ab + b^2"], []),
    ("x + x\n2x", []),
    ("let u = a + b\nThen u^2 = a^2 + 2ab + b^2, since we may expand.", []),
    ("2x + 1 < 5\nso 2x < 4 (subtract 1)\n因此 x < 2。", []),
    ("|x|\nCase 1: x >= 0. Then |x| = x.\nCase 2: x < 0. Then |x| = -x.", []),
]
# The first false line, and the mistake if it has a name.
INVALID_DERIVATIONS = [
    (DESCENT + "< J", BOUND, 4, None),
    ("J_new\n<= J + g^T d + 0.499999999999 L ||d||^2", BOUND, 2, None),
    ("g^T d\n< ||g|| ||d||", VECTORS, 2, None),
    ("2ab\n< a^2 + b^2", [], 2, None),
    ("exp(x - 7)\n>= x - 5.999", [], 2, None),
    ("x^2 - 2 sqrt(2) x + 2\n> 0", [], 2, None),
    ("(x - 37)^2 + (y - 91)^2\n>= 0.01", [], 2, None),
    ("a^2 + b^2\n> 1/2", ["a + b = 1"], 2, None),
    ("(L - mu)/(L + mu)\n> 0", ["0 < mu <= L"], 2, None),
    ("(L - mu)/(L + mu)\n<= 0.999999999", ["0 < mu <= L"], 2, None),
    ("e^T H e\n<= 0.999999 L ||e||^2", SPECTRUM, 2, None),
    ("k^2\n<= 1.01^k + 10^5", ["k in N"], 2, None),
    ("ln(ab)\n= ln a + ln b", [], 2, None),
    ("a x = a y\n=> x = y", [], 2, "lost-root"),
    ("x^2 = 4\n<=> x = 2", [], 2, "lost-root"),
    ("sqrt(x^2)\n= x", [], 2, "dropped-absolute-value"),
    ("|1 - eta L| < 1\n<=> 1 - eta L < 1", ["L > 0"], 2, "dropped-absolute-value"),
    ("max(|1 - a|, |1 - b|)\n= max(1 - a, 1 - b)", [], 2, "rate-no-abs"),
    ("|x| < 1\n<=> -1 <= x <= 1", [], 2, "closed-interval"),
    ("q^k <= eps\n<=> k ln q <= ln eps\n<=> k <= ln eps/ln q", COUNT, 3, "inequality-flipped"),
    ("\nx + x\n= 2x\n\n= 3x\n= 4x\n", [], 4, None),
]


@pytest.mark.parametrize(("derivation", "assume"), VALID_DERIVATIONS)
def test_accepts_valid_derivation(derivation, assume):
    verdict = follow(derivation, assume)
    assert verdict.status == "right", verdict.message


@pytest.mark.parametrize(("derivation", "assume", "line", "mistake"), INVALID_DERIVATIONS)
def test_reports_first_invalid_line(derivation, assume, line, mistake):
    verdict = follow(derivation, assume)
    assert (verdict.status, verdict.line, verdict.mistake) == ("wrong", line, mistake)
    assert verdict.counterexample


def test_counterexample_uses_small_numbers():
    counterexample = follow("q^k <= eps\n<=> k <= ln eps/ln q", COUNT).counterexample
    assert all(max(abs(x.numerator), x.denominator) < 20 for x in counterexample.values())
    assert counterexample["q"] ** counterexample["k"] != counterexample["eps"]


@pytest.mark.parametrize(
    ("derivation", "line"),
    [("x + x\n= 2x)", 2), ("x > 0\n<=> 2x > 0\n<=> x > / 2", 3), ("x\n!= 0", 2), ("x", None)],
)
def test_reports_unreadable_line(derivation, line):
    verdict = follow(derivation)
    assert (verdict.status, verdict.line) == ("unreadable", line)


def test_short_denominator_is_read_as_the_step_requires():
    assert follow("x/(2m) + x/(2m)\n= 2x/2m\n= x/m", ["m > 0"]).status == "right"
    assert "brackets" in follow("x/(2m) + x/(2m)\n= 3x/2m", ["m > 0"]).message


@pytest.mark.parametrize(
    ("line", "remark"),
    [("x_i", "outside any sum"), ("n sum(x)", "$n$ does not belong"), ("x x", "`x_i`")],
)
def test_feedback_names_likely_cause(line, remark):
    assert remark in follow(f"sum_i x_i\n= {line}", ["x in R^m"]).message


def test_equivalent_notation_hits_step_cache():
    assume = ["L > 0", "g in R^p"]
    assert follow("2 eta L g + g\n= (2 eta L + 1) g", assume).status == "right"
    misses = judge_in_domain.cache_info().misses
    assert follow("2 eta L g + g\n= g*(1 + L*2·η)", assume).status == "right"
    assert judge_in_domain.cache_info().misses == misses


@pytest.mark.parametrize(
    ("steps", "status"),
    [("A B eta\n= eta*A B", "right"), ("c A B\n= c B A", "wrong"), ("2 x*x\n= 2 x·x", "wrong")],
)
def test_only_scalar_factors_commute(steps, status):
    assert follow(steps, ["A, B in R^(n x n)", "x in R^n"]).status == status


def test_equation_continues_on_next_line():
    assert follow("2c = 4 + 2u\n<=> c = (4 + 2u)/2\n= 2 + u").status == "right"
    assert follow("2c = 4 + 2u\n<=> c = (4 + 2u)/2\n= 2 + 2u").line == 3


def test_undefined_statement_is_reported_as_undefined():
    assert "no value" in follow("x y = 0\n=> x y/x = 0").message


@pytest.mark.parametrize("separator", [" and ", ", ", "且"])
@pytest.mark.parametrize(("value", "line"), [(18, None), (17, 2)])
def test_first_row_is_one_hypothesis(separator, value, line):
    verdict = follow(f"a - b = 4{separator}a b = 1\n=> a^2 + b^2 = {value}")
    assert (verdict.status == "right", verdict.line) == (line is None, line)
