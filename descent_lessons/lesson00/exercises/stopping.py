"""Stopping rules."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from course_lib.checking import Code, Condition, Counterexample, Exercise, Given, Number
from course_lib.descent import gradient_descent
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import HISTORY_MISTAKES
from descent_lessons.lesson00.exercises.gradients import format_vector_parameters
from descent_lessons.lesson00.exercises.updates import Gradient, generate_quadratic_problems


def run_until_converged(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]))
        if np.linalg.norm(states[-1] - states[-2]) < tol:
            break
    return np.array(states)


def _stop_without_final_state(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    while len(states) <= steps and np.linalg.norm(eta * gradient(states[-1])) >= tol:
        states.append(states[-1] - eta * gradient(states[-1]))
    return np.array(states)


def _stop_on_gradient_norm(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]))
        if np.linalg.norm(gradient(states[-2])) < tol:
            break
    return np.array(states)


def _stop_on_squared_norm(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]))
        if np.sum((states[-1] - states[-2]) ** 2) < tol:
            break
    return np.array(states)


def _stop_on_max_norm(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]))
        if np.abs(states[-1] - states[-2]).max() < tol:
            break
    return np.array(states)


def _run_without_step_limit(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0, theta0 - eta * gradient(theta0)]
    while np.linalg.norm(states[-1] - states[-2]) >= tol:
        states.append(states[-1] - eta * gradient(states[-1]))
    return np.array(states)


def _run_without_tolerance(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]))
    return np.array(states)


def _stop_after_extra_step(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps + 1):
        states.append(states[-1] - eta * gradient(states[-1]))
        if np.linalg.norm(states[-1] - states[-2]) < tol:
            break
    return np.array(states)


def _stop_on_aliased_state(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    theta, states = np.array(theta0, dtype=float), [theta0]
    for _k in range(steps):
        old = theta
        theta -= eta * gradient(theta)
        states.append(theta.copy())
        if np.linalg.norm(theta - old) < tol:
            break
    return np.array(states)


def _stop_at_inclusive_tolerance(
    gradient: Gradient, theta0: Array, eta: float, steps: int, tol: float
) -> Array:
    states = [theta0]
    for _k in range(steps):
        states.append(states[-1] - eta * gradient(states[-1]))
        if np.linalg.norm(states[-1] - states[-2]) <= tol:
            break
    return np.array(states)


def _compute_isotropic_gradient(theta: Array) -> Array:
    """(2θ₁, 2θ₂)"""
    return 2 * np.asarray(theta)


def _generate_stopping_problems(
    rng: np.random.Generator,
) -> Iterator[tuple[Gradient, Array, float, int, float]]:
    # (steps, tol): `tol` ends the first run at update 2, and `steps` ends the second.
    limits = ((5, 0.7), (3, 0.01), (6, 50.0), (40, 0.05), (40, 0.02))
    for problem, limit in zip(generate_quadratic_problems(rng), limits, strict=True):
        yield *problem, *limit
    # The norm of the second update equals `tol`; all values are exact in floating point.
    yield _compute_isotropic_gradient, np.array([12.0, 16.0]), 0.25, 6, 5.0


STOPPING_LOOP = Exercise(
    id="stopping-loop",
    title=N_("A loop with both rules"),
    points=3,
    statement=N_(r"""
        Write `descend_until(gradient, theta0, eta, steps, tol)`. It makes updates from `theta0`,
        and stops after the first one whose move $\|\boldsymbol\theta_k-\boldsymbol\theta_{k-1}\|$
        is less than `tol`, or after `steps` updates, whichever comes first.

        Return the history $\boldsymbol\theta_0,\dots,\boldsymbol\theta_k$, a row each, including
        the point that the last update reached. `gradient`, `theta0` and `eta` are as before, and
        `steps` is at least 1. `np.linalg.norm(v)` gives the length $\|v\|$.
        """),
    parts=[
        Code(
            "descend_until",
            run_until_converged,
            _generate_stopping_problems,
            mistakes={
                "stop-drops-last": _stop_without_final_state,
                "stop-on-gradient": _stop_on_gradient_norm,
                "stop-on-square": _stop_on_squared_norm,
                "stop-on-coordinates": _stop_on_max_norm,
                "budget-ignored": _run_without_step_limit,
                "threshold-ignored": _run_without_tolerance,
                "off-by-one": _stop_after_extra_step,
                "stop-at-once": _stop_on_aliased_state,
                "stop-on-tie": _stop_at_inclusive_tolerance,
            },
            switch_off=[gradient_descent],
            derived_mistakes=HISTORY_MISTAKES,
        )
    ],
    wording={
        "stop-drops-last": N_(
            "You notice the short move, but the point that it reaches is not in your history. "
            "Which comes first, storing or testing?"
        ),
        "stop-on-gradient": N_(
            "You compare the length of the gradient with `tol`. How long is the move?"
        ),
        "stop-on-square": N_("You compare the squared length of the move with `tol`."),
        "stop-on-coordinates": N_(
            "You test the coordinates of the move one by one. The rule is about its length."
        ),
        "stop-on-tie": N_("You also stop at a move of exactly `tol`. Is that less than `tol`?"),
        "budget-ignored": N_("Your run goes on after `steps` updates. Either rule must end it."),
        "threshold-ignored": N_(
            "Your run always spends its whole budget. Print the move: does your test ever pass?"
        ),
        "stop-at-once": N_(
            "Your run always ends at the first update. Print the move: are the old point and "
            "the new one two names for the same array?"
        ),
    },
    hints=[
        N_("A `for` loop already enforces the budget, and `break` leaves it early."),
        N_("In each round, in this order: make the new point, store it, test the move."),
        N_(
            "Keep the old point until you have measured the move: start the round with "
            "`new = theta - eta * gradient(theta)`."
        ),
    ],
)


@cache
def _find_stopping_indices(g: Given) -> tuple[int, int]:
    """Return the first k with an update norm, and with a change in J, below `g.tol` (exact)."""
    (u, v), eta, tol = g.theta_0, Fraction(str(g.eta)), Fraction(str(g.tol))
    is_move_small: list[bool] = []
    is_change_small: list[bool] = []
    while not (any(is_move_small) and any(is_change_small)):
        s, t = u - eta * (2 * u + v), v - eta * (u + 2 * v)
        is_move_small.append((s - u) ** 2 + (t - v) ** 2 < tol**2)
        is_change_small.append(abs((s * s + s * t + t * t) - (u * u + u * v + v * v)) < tol)
        u, v = s, t
    return is_move_small.index(True) + 1, is_change_small.index(True) + 1


TWO_THRESHOLDS = Exercise(
    id="two-thresholds",
    title=N_("Two thresholds, two answers"),
    points=2,
    statement=N_(r"""
        Run descent on $J=\theta_1^2+\theta_1\theta_2+\theta_2^2$ with your start and step size.
        Update number $k$ leads from $\boldsymbol\theta_{k-1}$ to $\boldsymbol\theta_k$, so the
        first is number 1. Find

        - `k_move`, the first $k$ with
          $\|\boldsymbol\theta_k-\boldsymbol\theta_{k-1}\|<\text{tol}$;
        - `k_change`, the first $k$ with
          $|J(\boldsymbol\theta_k)-J(\boldsymbol\theta_{k-1})|<\text{tol}$.

        This is a job for the computer. `course_lib.given("two-thresholds")` has your `theta_0`,
        `eta` and `tol`.
        """),
    variants=[
        {"theta_0": (4, -1), "eta": 0.1, "tol": 0.001},
        {"theta_0": (2, 5), "eta": 0.2, "tol": 0.0001},
        {"theta_0": (-3, 1), "eta": 0.05, "tol": 0.01},
        {"theta_0": (6, 2), "eta": 0.15, "tol": 0.001},
        {"theta_0": (1, -5), "eta": 0.25, "tol": 0.0001},
    ],
    display=format_vector_parameters,
    parts=[
        Number(
            "k_move",
            lambda g: _find_stopping_indices(g)[0],
            {
                "off-by-one": lambda g: _find_stopping_indices(g)[0] - 1,
                "off-by-one/long": lambda g: _find_stopping_indices(g)[0] + 1,
                "tests-swapped": lambda g: _find_stopping_indices(g)[1],
            },
            digits=None,
        ),
        Number(
            "k_change",
            lambda g: _find_stopping_indices(g)[1],
            {
                "off-by-one": lambda g: _find_stopping_indices(g)[1] - 1,
                "off-by-one/long": lambda g: _find_stopping_indices(g)[1] + 1,
                "stop-signed-change": 1,
                "tests-swapped": lambda g: _find_stopping_indices(g)[0],
            },
            digits=None,
        ),
    ],
    wording={
        "off-by-one": N_(
            "Your count is out by one. If the very first update passed the test, would your "
            "method say 1?"
        ),
        "tests-swapped": N_("This is where the other test first passes."),
    },
    hints=[
        N_("Make one long run, say of 200 updates, and read both answers from its history."),
        N_(
            "For each $k$ from 1 on, compare row $k$ with row $k-1$: take the length of their "
            "difference, and the absolute difference of their values of $J$."
        ),
        N_("`np.diff(states, axis=0)` holds all the moves. Its row 0 belongs to update number 1."),
    ],
)

FALSE_STOP = Exercise(
    id="false-stop",
    title=N_("Fool the threshold"),
    points=2,
    statement=N_(r"""
        On $J=\theta_1^2+\theta_2^2$, give a start `far_start` (two numbers) and a step size
        `timid_eta` $>0$ such that the very first move is shorter than $\text{tol}$, so that the
        run stops, although the point reached is further than $D$ from the minimiser $(0,0)$.
        """),
    variants=[
        {"tol": Fraction(1, 10**n), "D": D}
        for n, D in ((3, 100), (4, 50), (2, 1000), (3, 400), (5, 20))
    ],
    parts=[
        Counterexample(
            "far_start, timid_eta",
            [(2,), ()],
            [
                Condition(lambda a, g: a.timid_eta > 0, N_("A step size must be positive.")),
                Condition(
                    lambda a, g: (2 * a.timid_eta) ** 2 * sum(a.far_start**2) < g.tol**2,
                    N_(
                        "Your first move is not shorter than the threshold, so the run goes on. "
                        "Its length is the step size times the length of the gradient."
                    ),
                ),
                Condition(
                    lambda a, g: (1 - 2 * a.timid_eta) ** 2 * sum(a.far_start**2) > g.D**2,
                    N_("The run stops at once, but no further than $D$ from the minimiser."),
                ),
            ],
            example=lambda g: {"far_start": (2 * g.D, 0), "timid_eta": g.tol / (8 * g.D)},
        )
    ],
    hints=[
        N_("You have two things to choose and two conditions. Settle the start first."),
        N_(
            "Start well beyond $D$. The gradient there is long, so make the step size small "
            "enough to make up for it."
        ),
        N_(r"The first move has length $2\eta\|\boldsymbol\theta_0\|$."),
    ],
)
