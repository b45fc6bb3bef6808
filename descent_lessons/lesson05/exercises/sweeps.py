"""Point-by-point sweeps and their limits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from course_lib import descent
from course_lib.checking import (
    Code,
    Exercise,
    Written,
)
from course_lib.checking.symbolic import Derivation, Formula
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import HISTORY_MISTAKES, STEP_MISTAKES


def _run_sweep(A: Array, y: Array, theta0: Array, eta: float, order: Any) -> Any:
    states = [theta0]
    for i in order:
        states.append(states[-1] - eta * (A[i] @ states[-1] - y[i]) * A[i])
    return np.array(states)


def _run_sweep_with_stale_parameters(
    A: Array, y: Array, theta0: Array, eta: float, order: Any
) -> Any:
    states = [theta0]
    for i in order:
        states.append(states[-1] - eta * (A[i] @ theta0 - y[i]) * A[i])
    return np.array(states)


def _run_sweep_ignoring_order(A: Array, y: Array, theta0: Array, eta: float, order: Any) -> Any:
    states = [theta0]
    for i in range(len(y)):
        states.append(states[-1] - eta * (A[i] @ states[-1] - y[i]) * A[i])
    return np.array(states)


def _run_sweep_divided_by_row_count(
    A: Array, y: Array, theta0: Array, eta: float, order: Any
) -> Any:
    states = [theta0]
    for i in order:
        states.append(states[-1] - eta * (A[i] @ states[-1] - y[i]) * A[i] / len(y))
    return np.array(states)


def _generate_sweep_problems(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield np.ones((2, 1)), np.array([0.0, 2.0]), np.array([4.0]), 0.5, np.array([1, 0])
    A = np.column_stack([[0.0, 1, 2, 4, 7], np.ones(5)])
    yield A, np.array([1.0, 3, 2, 6, 5]), np.array([2, -1]), 0.01, np.array([3, 0, 4, 2, 1])
    for m, p in (3, 2), (4, 3), (7, 2):
        A, y, theta0 = rng.normal(0.5, 1, (m, p)), rng.normal(size=m), rng.normal(size=p)
        yield A, y, theta0, rng.uniform(0.05, 0.2), rng.permutation(m)


ONE_SWEEP = Exercise(
    id="one-sweep",
    title=N_("One sweep, point by point"),
    points=3,
    statement=N_(r"""
    `A` has shape `(m, p)`, `y` has shape `(m,)` and `theta0` has shape `(p,)`. The array `order`
    holds each row index from 0 to $m-1$ once. Write `one_sweep(A, y, theta0, eta, order)`, which
    visits the rows in that order and makes the update above after each one. Return all the states
    as an array of shape `(m + 1, p)`, with `theta0` as row 0. Leave the arguments unchanged.
    `theta0` may be an array of integers.
    """),
    parts=[
        Code(
            "one_sweep",
            reference=_run_sweep,
            probes=_generate_sweep_problems,
            mistakes={
                "sweep-as-full-step": _run_sweep_with_stale_parameters,
                "order-ignored": _run_sweep_ignoring_order,
                "point-divided-by-m": _run_sweep_divided_by_row_count,
            },
            switch_off=[descent.sweep, descent.batch_descent],
            derived_mistakes=HISTORY_MISTAKES | STEP_MISTAKES,
        )
    ],
    wording={
        "order-ignored": N_("You visit the rows from top to bottom, whatever `order` says."),
        "point-divided-by-m": N_(
            "Your updates are $m$ times too short. How many points does each batch hold?"
        ),
    },
    hints=[
        N_("Each point must see the parameters as the point before it left them."),
        N_("Keep a list of states. For each index, work out one residual and append a new state."),
        N_("Begin with `states = [theta0]` and `for i in order:`. Row $a_i$ is `A[i]`."),
    ],
)

_STEP_ASSUMPTIONS = ["0 < eta < 2"]

_FIXED_POINT_EQUATION = "c = (1 - eta) ((1 - eta) c + eta y_1) + eta y_2"

_END_LIMIT = "((1 - eta) y_1 + y_2)/(2 - eta)"

_MIDDLE_LIMIT = "(y_1 + (1 - eta) y_2)/(2 - eta)"

_TARGET_MEAN = "(y_1 + y_2)/2"

SWEEP_FIXED_POINT = Exercise(
    id="sweep-fixed-point",
    title=N_("The limit of the sweeps"),
    points=3,
    statement=N_(r"""
    A sweep visits your target $y_1$ and then $y_2$, with a step $0<\eta<2$. The limit $c$ of the
    sweep ends is the value that a sweep returns to itself:

    $$c=(1-\eta)\bigl((1-\eta)c+\eta y_1\bigr)+\eta y_2 .$$

    Solve this for $c$ in terms of $\eta$. You may write $y_1$ and $y_2$, or your values for them.
    """),
    variants=[{"y_1": a, "y_2": b} for a, b in [(1, 4), (3, 1), (2, 5), (-1, 3), (5, 2)]],
    parts=[
        Derivation(
            "limit_chain",
            start=_FIXED_POINT_EQUATION,
            goal=f"=> c = {_END_LIMIT}",
            assume=_STEP_ASSUMPTIONS,
            milestones=[
                "c = (1 - eta)^2 c + eta (1 - eta) y_1 + eta y_2",
                "eta (2 - eta) c = eta ((1 - eta) y_1 + y_2)",
            ],
            mistakes={
                "sweep-as-full-step": f"{_FIXED_POINT_EQUATION}\n=> c = {_TARGET_MEAN}",
                "order-swapped": f"{_FIXED_POINT_EQUATION}\n=> c = {_MIDDLE_LIMIT}",
            },
        )
    ],
    hints=[
        N_("The equation is linear in $c$."),
        N_(r"Expand, bring the terms in $c$ to one side, and look for a common factor $\eta$."),
        N_(r"On the right, the coefficient of $c$ is $(1-\eta)^2$."),
    ],
)

CYCLE_LIMITS = Exercise(
    id="cycle-limits",
    title=N_("Both points of the cycle"),
    points=2,
    statement=N_(r"""
    Here is a new pair of targets. Each sweep visits $y_1$ and then $y_2$, with a step $0<\eta<2$.
    As formulas in `eta`, give `end_limit`, the limit of the values just after the update for
    $y_2$, and `middle_limit`, the limit of the values just after the update for $y_1$.
    """),
    variants=[{"y_1": a, "y_2": b} for a, b in [(6, 2), (1, 7), (-2, 4), (4, -3), (3, 8)]],
    parts=[
        Formula(
            "end_limit",
            _END_LIMIT,
            assume=_STEP_ASSUMPTIONS,
            mistakes={"sweep-as-full-step": _TARGET_MEAN, "order-swapped": _MIDDLE_LIMIT},
        ),
        Formula(
            "middle_limit",
            _MIDDLE_LIMIT,
            assume=_STEP_ASSUMPTIONS,
            mistakes={
                "sweep-as-full-step": _TARGET_MEAN,
                "end-for-middle": _END_LIMIT,
                "first-target-dropped": f"(1 - eta) {_END_LIMIT}",
            },
        ),
    ],
    wording={
        "end-for-middle": N_(
            r"This is where a sweep ends. With $\eta=1$, where does the update for $y_1$ land?"
        ),
        "first-target-dropped": N_(
            "In the worked example the first target was 0, so one term of its update vanished. "
            "Yours is not 0."
        ),
    },
    hints=[
        N_("In the limit, each of the two values is one update away from the other."),
        N_("Find the limit of the sweep ends first, and then apply one more update to it."),
        N_(r"The update for a target $y$ takes $c$ to $(1-\eta)c+\eta y$."),
    ],
)

SWEEPS_CONVERGE_PROOF = Exercise(
    id="sweeps-converge-proof",
    title=N_("Any number of targets"),
    points=3,
    statement=N_(r"""
    A constant is fitted to $y_1,\dots,y_m$ point by point, always in that order, with a fixed step
    $0<\eta<2$. Prove that

    1. a sweep takes $c$ to $(1-\eta)^mc+d$, where $d$ does not depend on $c$;
    2. the sweep ends converge, to a limit that is the same for every start;
    3. this limit tends to the mean of the targets as $\eta\to0$.
    """),
    parts=[
        Written(
            rubric=[
                (1, N_(r"Composes the $m$ updates, by induction or by writing out the sum.")),
                (
                    1,
                    N_(
                        r"Uses $|1-\eta|^m<1$ to prove convergence from every start. Solving the "
                        "fixed-point equation alone does not earn this point."
                    ),
                ),
                (
                    1,
                    N_(
                        r"Finds the limit, and lets $\eta\to0$ after dealing with the $0/0$, "
                        r"for example by cancelling $\eta$."
                    ),
                ),
            ]
        )
    ],
    hints=[
        N_("Follow the argument for two targets. Which parts of it needed $m=2$?"),
        N_("Find $d$ as a sum. Then subtract the fixed-point equation from the rule for a sweep."),
        N_(r"With $\rho=1-\eta$, two updates give $\rho^2c+\eta(\rho y_1+y_2)$. Do a third."),
    ],
)
