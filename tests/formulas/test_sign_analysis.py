"""Whatever the sign analysis proves holds at every point of a grid that has all the zeros."""

import math
import random
from itertools import product

from descent_grader.formulas.proving import logic
from descent_grader.formulas.proving.rational import ONE, Rational
from descent_grader.formulas.proving.sign_analysis import is_implied_by_signs

X, Y = Rational.from_variable(0), Rational.from_variable(1)
GRID = list(product([-3, -1, -0.5, 0, 0.25, 0.5, 1, 2, 3], repeat=2))
FACTORS = [
    (X, lambda x, y: x),
    (Y, lambda x, y: y),
    (-X, lambda x, y: -x),
    (Y - X, lambda x, y: y - x),
    (ONE - X, lambda x, y: 1 - x),
    (X + Y, lambda x, y: x + y),
    (X * Y - ONE, lambda x, y: x * y - 1),
    (X * X + Y, lambda x, y: x * x + y),
]
SIGNS = {"<": {-1}, "<=": {-1, 0}, "=": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


def generate_formula(rng, factors, depth):
    """Return a formula, and the points of `GRID` at which it holds."""
    if not depth or rng.random() < 0.3:
        chosen, sign = rng.choices(factors, k=rng.randint(1, 3)), rng.choice(list(SIGNS))
        values = {point: math.prod(f(*point) for _, f in chosen) for point in GRID}
        polynomial = math.prod((factor for factor, _ in chosen), start=ONE)
        points = {point for point, v in values.items() if (v > 0) - (v < 0) in SIGNS[sign]}
        return logic.compare_with_zero(polynomial, sign), points
    (a, a_points), (b, b_points) = (generate_formula(rng, factors, depth - 1) for _ in range(2))
    return rng.choice(
        [
            (logic.conjoin([a, b]), a_points & b_points),
            (logic.disjoin([a, b]), a_points | b_points),
            (logic.imply(a, b), set(GRID) - a_points | b_points),
            (logic.equate(a, b), set(GRID) - (a_points ^ b_points)),
        ]
    )


def test_proves_only_true_implications():
    rng, proved_count = random.Random(0), 0
    for _ in range(300):
        factors = rng.sample(FACTORS, 3)
        hypotheses = [generate_formula(rng, factors, rng.randint(0, 1)) for _ in range(2)]
        goal, goal_points = generate_formula(rng, factors, 2)
        if is_implied_by_signs(goal, [formula for formula, _ in hypotheses]):
            proved_count += 1
            assert hypotheses[0][1] & hypotheses[1][1] <= goal_points
    assert proved_count > 40


def test_divides_inequality_by_symbol_that_a_chain_makes_positive():
    chain = [logic.compare_with_zero(X, ">"), logic.compare_with_zero(Y - X, ">=")]
    goal = logic.equate(
        logic.compare_with_zero(X * Y - ONE, "<"), logic.compare_with_zero(X - ONE / Y, "<")
    )
    assert is_implied_by_signs(goal, chain)
    assert not is_implied_by_signs(goal, chain[:1])
