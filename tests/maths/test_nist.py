"""NIST's certified regressions, which are read from ../shared/nist if it is there."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy

import course_lib as c

NIST = Path(__file__).parents[3] / "shared" / "nist"
pytestmark = pytest.mark.skipif(not NIST.is_dir(), reason="the NIST data sets are absent")


def parametrize_files(directory):
    return pytest.mark.parametrize(
        "file", sorted(NIST.glob(f"{directory}/*.dat")), ids=lambda f: f.stem
    )


def read_dataset(file):
    text = file.read_text(encoding="utf-8")
    data = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:])
    return text, data[:, 1:], data[:, 0]


@parametrize_files("linear")
def test_certified_digits_in_any_row_order(file):
    text, x, y = read_dataset(file)
    powers, certified = np.array(re.findall(r"^ +B(\d+) +(\S+)", text, re.M), float).T
    A = x**powers if x.shape[1] == 1 else np.column_stack([np.ones(len(y)), x])
    rng = np.random.default_rng(0)
    for rows in [np.arange(len(y))] + [rng.permutation(len(y)) for _ in range(10)]:
        np.testing.assert_allclose(c.solve_least_squares(A[rows], y[rows]), certified, rtol=1e-7)
    assert c.minimisers(A, y).unique


def test_filip_with_a_repeated_column():
    text, x, y = read_dataset(NIST / "linear" / "Filip.dat")
    certified = np.array(re.findall(r"^ +B\d+ +(\S+)", text, re.M), float)
    found = c.minimisers(x ** np.array([*range(11), 10]), y)
    assert found.rank == 11
    np.testing.assert_allclose(found.theta, [*certified[:10], *certified[[10, 10]] / 2], rtol=1e-5)


@cache
def read_nonlinear_problem(file):
    text, x, y = read_dataset(file)
    target, formula = re.search(r"^ +(y|log\[y\]) *=(.*?)\+ +e\s*$", text, re.M | re.S).groups()
    y = y if target == "y" else np.log(y)
    formula = " ".join(formula.split()).translate(str.maketrans("[]", "()"))
    f = sympy.sympify(formula.replace("arctan", "atan"))
    *starts, certified = np.array(re.findall(r"b\d += +(\S+) +(\S+) +(\S+)", text), float).T
    b = sympy.symbols(f"b1:{len(certified) + 1}")
    xs = sympy.symbols("x," if x.shape[1] == 1 else "x1 x2")

    def pointwise(expression):
        function = sympy.lambdify([xs, b], expression, "math", docstring_limit=0)
        return lambda x, theta: np.array([function(row, theta.tolist()) for row in x.tolist()])

    first = [f.diff(u) for u in b]
    second = [[d.diff(u) for u in b] for d in first]
    differenced = c.Model(pointwise(f), pointwise(first))
    model = c.Model(differenced.predict, differenced.jacobian, pointwise(second))

    return text, x, y, starts, certified, model, differenced


@parametrize_files("nonlinear")
def test_gauss_newton_reaches_the_certified_values(file):
    _, x, y, starts, certified, model, _ = read_nonlinear_problem(file)
    # The next two tests cover the far starts of these.
    for theta0 in starts[file.stem in ("MGH10", "MGH17") :]:
        run = c.gauss_newton(model, x, y, theta0, 10_000, stop=c.Stop(move=1e-300))
        np.testing.assert_allclose(run.theta, certified, rtol=1e-6)
        assert (np.diff(run.losses) <= 0).all()


def test_gauss_newton_reports_the_budget_while_it_follows_the_valley_of_mgh10():
    _, x, y, starts, _, model, _ = read_nonlinear_problem(NIST / "nonlinear" / "MGH10.dat")
    run = c.gauss_newton(model, x, y, starts[0], 300, stop=c.Stop(move=1e-8, gradient=1e-8))
    assert run.reason == "budget"
    assert run.losses[-1] < run.losses[-2]


def test_gauss_newton_avoids_the_plateau_of_mgh17_with_more_damping():
    _, x, y, starts, certified, model, _ = read_nonlinear_problem(NIST / "nonlinear" / "MGH17.dat")
    stop = c.Stop(move=1e-300)
    plateau = c.gauss_newton(model, x, y, starts[0], 1000, stop=stop).theta
    assert np.linalg.norm(c.gradient(model, x, y, plateau)) < 1e-8
    run = c.gauss_newton(model, x, y, starts[0], 1000, damping=1, stop=stop)
    np.testing.assert_allclose(run.theta, certified, rtol=1e-6)


@parametrize_files("nonlinear")
def test_nonlinear_derivatives_against_sympy(file):
    text, x, y, starts, certified, model, differenced = read_nonlinear_problem(file)
    squares = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
    assert 2 * len(y) * c.loss(model, x, y, certified) == pytest.approx(squares, 1e-9, 1e-19)
    # At the certified minimum, Newton's step has nowhere to go.
    step = np.linalg.solve(c.hessian(model, x, y, certified), c.gradient(model, x, y, certified))
    assert np.abs(step / certified).max() < 1e-8

    for theta in starts:

        def gradient(t):
            return c.gradient(model, x, y, t)

        assert c.gradient_error(lambda t: c.loss(model, x, y, t), gradient, theta) < 1e-7
        units = np.outer(theta, theta)
        H = c.hessian(model, x, y, theta) * units
        for other in c.numerical_gradient(gradient, theta), c.hessian(differenced, x, y, theta):
            np.testing.assert_allclose(other * units, H, atol=1e-7 * np.abs(H).max())
