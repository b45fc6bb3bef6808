"""Diagnosing a run from its log."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from course_lib.checking import (
    Choice,
    Code,
    Exercise,
)
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import STEP_MISTAKES

READ_THE_LOGS = Exercise(
    id="read-the-logs",
    title=N_("Three runs that have settled"),
    points=0,
    statement=N_(r"""
    Each of these runs has one parameter, and a loss that has stopped changing to four digits.
    Choose the right diagnosis for each, so three letters in all.

    | Run | $k$ | $J$ | gradient norm | move |
    | --- | --- | --- | --- | --- |
    | P | 20 | 2.000 | 2.000 | 2.000e-6 |
    | P | 21 | 2.000 | 2.000 | 2.000e-6 |
    | Q | 20 | 5.000e-7 | 1.000e-6 | 1.000e-6 |
    | Q | 21 | 5.000e-7 | 1.000e-6 | 1.000e-6 |
    | R | 20 | 0.5556 | 0.3333 | 0.6667 |
    | R | 21 | 0.5556 | 0.3333 | 0.6667 |
    """),
    parts=[
        Choice(
            "log_diagnoses",
            options={
                "a": N_("P has converged, since it hardly moves."),
                "b": N_("P has a tiny step, and is still on a slope."),
                "c": N_("Q must be within about $10^{-6}$ of its minimiser."),
                "d": N_("Q has a very flat loss, and may be far from its minimiser."),
                "e": N_("R has converged, since its loss is constant."),
                "f": N_("R is hopping between points of equal loss."),
            },
            right="bdf",
            why={
                "b": N_("What step size do P's last two columns imply?"),
                "c": N_("That needs a curvature near 1. Would the gradient then stay the same?"),
                "d": N_("Q's gradient hardly changes from one point to the next. Why?"),
                "e": N_("Look at R's last column."),
                "f": N_("How can R move so far and keep the same loss?"),
            },
            mistakes={"small-step-converged": "a"},
        )
    ],
    hints=[
        N_("Read all three columns together."),
        N_("The move divided by the gradient norm gives the step size."),
        N_(r"The gradient shrinks by $|1-\eta\lambda|$ at each update. What if it stays the same?"),
    ],
)


def _compute_defects(A: Array, y: Array, thetas: Array, eta: float) -> Any:
    gradients = (thetas[:-1] @ A.T - y) @ A / len(y)
    return np.linalg.norm(np.diff(thetas, axis=0) + eta * gradients, axis=1)


def _compute_ascent_defects(A: Array, y: Array, thetas: Array, eta: float) -> Any:
    gradients = (thetas[:-1] @ A.T - y) @ A / len(y)
    return np.linalg.norm(np.diff(thetas, axis=0) - eta * gradients, axis=1)


def _compute_cumulative_defects(A: Array, y: Array, thetas: Array, eta: float) -> Any:
    states = [thetas[0]]
    while len(states) < len(thetas):
        states.append(states[-1] - eta * A.T @ (A @ states[-1] - y) / len(y))
    return np.linalg.norm(thetas - states, axis=1)[1:]


def _generate_corrupted_logs(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield np.ones((2, 1)), np.array([0.0, 2.0]), np.array([[5.0], [3.0], [1.0], [1.0]]), 0.5
    for m, p, n in (3, 2, 1), (5, 2, 4), (6, 3, 5):
        A, y, eta = rng.normal(0.5, 1, (m, p)), rng.normal(size=m), rng.uniform(0.05, 0.2)
        states = [rng.normal(size=p)]
        for k in range(n):
            perturbation = rng.normal(size=p) if k % 2 == 0 else 0
            states.append(states[-1] - eta * A.T @ (A @ states[-1] - y) / m + perturbation)
        yield A, y, np.array(states), eta


AUDIT_LOG = Exercise(
    id="audit-log",
    title=N_("Audit a log"),
    points=2,
    statement=N_(r"""
    A program claims that the rows of `thetas`, of shape `(n + 1, p)`, are the states of gradient
    descent with step `eta` on $J=\|A\theta-y\|^2/(2m)$. Write `update_defects(A, y, thetas, eta)`,
    which returns $n$ numbers. Number $k$, counted from 0, is the Euclidean distance between row
    $k+1$ and the point that one correct update **from row $k$** would reach. You may call
    `course_lib.ls_gradient(A, y, theta)`.
    """),
    parts=[
        Code(
            "update_defects",
            reference=_compute_defects,
            probes=_generate_corrupted_logs,
            mistakes={
                "ascent": _compute_ascent_defects,
                "audit-of-whole-run": _compute_cumulative_defects,
            },
            derived_mistakes=STEP_MISTAKES,
        )
    ],
    wording={
        "missing-mean": N_("Your gradient is a sum over the rows. What does $J$ divide by?"),
        "audit-of-whole-run": N_(
            "You compare the log with a separate correct run, so one fault spoils every later "
            "entry. From which point should each update start?"
        ),
    },
    hints=[
        N_("Each update is checked by itself, from two neighbouring rows."),
        N_("Redo the update from the earlier row, and measure how far off the later row is."),
        N_("Begin with `for k in range(len(thetas) - 1):` and the gradient at `thetas[k]`."),
    ],
)
