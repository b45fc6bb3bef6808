"""Descent on least squares, as a loop and in closed form."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator

import course_lib
from course_lib.checking import (
    Code,
    Exercise,
    Given,
)
from course_lib.checking.symbolic import Formula, Rate
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import HISTORY_MISTAKES, STEP_MISTAKES


def _generate_descent_problems(rng: Generator) -> Iterator[tuple[Any, ...]]:
    A, y = np.array([[0.0, 1], [1, 1], [3, 1]]), np.array([1.0, 3, 2])
    yield A, y, np.array([2.0, -1]), 0.3, 2
    yield A, y, np.array([2, -1]), 0.1, 3
    for m, p, steps in (5, 3, 4), (4, 2, 1), (6, 2, 0):
        A, y, theta0 = (rng.normal(1, 1, shape).round(2) for shape in ((m, p), m, p))
        yield A, y, theta0, round(rng.uniform(0.02, 0.1), 3), steps


def _run_descent(A: Array, y: Array, theta0: Array, eta: float, steps: int) -> Array:
    rows = [theta0]
    for _k in range(steps):
        rows.append(rows[-1] - eta * A.T @ (A @ rows[-1] - y) / len(y))
    return np.array(rows)


def _run_sequential_updates(A: Any, y: Any, theta0: Any, eta: float, steps: int) -> Any:
    rows = [theta0]
    for _k in range(steps):
        theta = rows[-1].astype(float)
        for j in range(len(theta)):
            theta[j] -= eta * A[:, j] @ (A @ theta - y) / len(y)
        rows.append(theta)
    return np.array(rows)


def _run_one_step_fewer(A: Any, y: Any, theta0: Any, eta: float, steps: int) -> Any:
    rows = [theta0]
    for _k in range(1, steps):
        rows.append(rows[-1] - eta * A.T @ (A @ rows[-1] - y) / len(y))
    return np.array(rows)


def _run_one_extra_step(A: Any, y: Any, theta0: Any, eta: float, steps: int) -> Any:
    rows = [theta0]
    for _k in range(steps + 1):
        rows.append(rows[-1] - eta * A.T @ (A @ rows[-1] - y) / len(y))
    return np.array(rows)


def _run_mutating_input(A: Any, y: Any, theta0: Any, eta: float, steps: int) -> Any:
    rows = [theta0.copy()]
    for _k in range(steps):
        theta0 -= eta * A.T @ (A @ theta0 - y) / len(y)
        rows.append(theta0.copy())
    return np.array(rows)


LS_DESCENT = Exercise(
    id="ls-descent",
    title=N_("Descent on least squares"),
    points=3,
    statement=N_(r"""
        Write `descend(A, y, theta0, eta, steps)`, which makes `steps` updates with step size
        `eta` on $J(\theta)=\|A\theta-y\|^2/(2m)$. Return an array of shape `(steps + 1, p)` whose
        row $k$ is $\theta_k$. `A`, `y` and `theta0` are NumPy arrays of shapes `(m, p)`, `(m,)`
        and `(p,)`; leave them unchanged. `theta0` may hold whole numbers, and `steps` may be 0.
        Write the gradient out again, or call `course_lib.ls_gradient(A, y, theta)`.
        """),
    parts=[
        Code(
            "descend",
            _run_descent,
            _generate_descent_problems,
            mistakes={
                "sequential-update": _run_sequential_updates,
                "off-by-one/short": _run_one_step_fewer,
                "off-by-one/long": _run_one_extra_step,
                "mutates-input": _run_mutating_input,
            },
            switch_off=[
                course_lib.ls_descent,
                course_lib.gradient_descent,
                course_lib.batch_descent,
                course_lib.sweep,
            ],
            derived_mistakes=HISTORY_MISTAKES | STEP_MISTAKES,
        )
    ],
    wording={
        "ascent": N_(
            "Your run climbs. Check two signs: the one in the update, and the one in the residual."
        ),
        "missing-mean": N_("Your first move is $m$ times too long. Is the loss a sum or a mean?"),
    },
    hints=[
        N_("With $n$ updates there are $n+1$ states."),
        N_(
            "Keep a list of states. In each pass, take the gradient at the last one, "
            "and append a new array."
        ),
        N_(
            "Begin with `states = [np.array(theta0, dtype=float)]`. The gradient is "
            "that of lesson 02."
        ),
    ],
)

_INDEX_ASSUMPTIONS = ["k in Z", "k >= 0"]


def _measure_gaps(g: Given) -> Array:
    A = np.array([[-1.0, 1], [0, 1], [1, 1]])
    run = course_lib.ls_descent(A, [0, 2, 2], [g.a_0, g.b_0], float(g.eta), 12)
    return np.asarray(np.sum(((run.thetas - [1, 4 / 3]) @ A.T) ** 2, axis=1) / 6)


CLOSED_FORM_RUN = Exercise(
    id="closed-form-run",
    title=N_("Your own run, for every k"),
    points=3,
    statement=N_(r"""
        Run descent on $J(a,b)=\frac19+\frac13(a-1)^2+\frac12(b-\frac43)^2$ with your step size
        $\eta$ and start $(a_0,b_0)$. Set `a_k`, `b_k` and `gap_k` to formulas in `k` alone for
        $a_k$, $b_k$ and $J(a_k,b_k)-\frac19$. They must hold for every whole number $k\ge0$, so
        keep fractions exact, and put a negative base in brackets.
        """),
    variants=[
        {"eta": Fraction(eta), "a_0": a_0, "b_0": b_0}
        for eta, a_0, b_0 in (
            ("3/4", 3, 1),
            ("1/4", -1, 2),
            ("3/5", 4, 2),
            ("5/4", -2, 1),
            ("9/5", 3, 2),
        )
    ],
    parts=[
        Formula(
            "a_k",
            "1 + (a_0 - 1) (1 - 2 eta/3)^k",
            _INDEX_ASSUMPTIONS,
            mistakes={
                "coefficient-as-curvature": "1 + (a_0 - 1) (1 - eta/3)^k",
                "error-for-iterate": "(a_0 - 1) (1 - 2 eta/3)^k",
                "start-for-error": "1 + a_0 (1 - 2 eta/3)^k",
                "factor-sign-lost": lambda g: (
                    "1 + (a_0 - 1) (2 eta/3 - 1)^k" if 2 * g.eta > 3 else None
                ),
            },
        ),
        Formula(
            "b_k",
            "4/3 + (b_0 - 4/3) (1 - eta)^k",
            _INDEX_ASSUMPTIONS,
            mistakes={
                "coefficient-as-curvature": "4/3 + (b_0 - 4/3) (1 - eta/2)^k",
                "error-for-iterate": "(b_0 - 4/3) (1 - eta)^k",
                "start-for-error": "4/3 + b_0 (1 - eta)^k",
                "factor-sign-lost": lambda g: (
                    "4/3 + (b_0 - 4/3) (eta - 1)^k" if g.eta > 1 else None
                ),
            },
        ),
        Formula(
            "gap_k",
            "(a_0 - 1)^2 (1 - 2 eta/3)^(2k)/3 + (b_0 - 4/3)^2 (1 - eta)^(2k)/2",
            _INDEX_ASSUMPTIONS,
            mistakes={
                "q-vs-q-squared": "(a_0 - 1)^2 (1 - 2 eta/3)^k/3 + (b_0 - 4/3)^2 (1 - eta)^k/2",
                "loss-for-gap": "1/9 + (a_0 - 1)^2 (1 - 2 eta/3)^(2k)/3"
                " + (b_0 - 4/3)^2 (1 - eta)^(2k)/2",
            },
            rate=Rate(_measure_gaps, label=N_("gap")),
        ),
    ],
    wording={
        "error-for-iterate": N_(
            "This is the error, which tends to 0. What should the parameter itself tend to?"
        ),
        "start-for-error": N_("Put $k=0$ into your formula. Do you get your start?"),
        "factor-sign-lost": N_(
            "Your factor has the right size. Make one update by hand: "
            "on which side of the minimiser does it land?"
        ),
        "loss-for-gap": N_("This is the loss. What does the gap leave out?"),
    },
    hints=[
        N_("Follow the errors $a-1$ and $b-4/3$, not the parameters."),
        N_(
            "Each error is a geometric sequence. Add the minimiser back for the "
            "parameters, and put the errors into $J$ for the gap."
        ),
        N_(
            r"$\partial J/\partial a=\frac23(a-1)$. Write the update for $a$, and "
            "subtract 1 from both sides."
        ),
    ],
)
