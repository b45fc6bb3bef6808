"""The update rule and the descent loop."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course_lib.checking import Code, Exercise, Number
from course_lib.descent import gradient_descent
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import HISTORY_MISTAKES
from descent_lessons.lesson00.exercises.gradients import format_vector_parameters

type Point = tuple[float, float]


def _apply_update(theta: Point, eta: float) -> Point:
    u, v = theta
    return u - eta * (2 * u + v), v - eta * (u + 2 * v)


def _apply_sequential_update(theta: Point, eta: float) -> Point:
    u = _apply_update(theta, eta)[0]
    return u, _apply_update((u, theta[1]), eta)[1]


TWO_UPDATES = Exercise(
    id="two-updates",
    title=N_("Two updates by hand"),
    points=2,
    statement=N_(r"""
        Take $J=\theta_1^2+\theta_1\theta_2+\theta_2^2$ again, with your own start
        $\boldsymbol\theta_0$ and step size $\eta$. Set `after_one` to $\boldsymbol\theta_1$ and
        `after_two` to $\boldsymbol\theta_2$, the points after one and two updates. Write each as a
        pair, such as `(0.5, 2.3)`.
        """),
    variants=[
        {"theta_0": start, "eta": eta}
        for start, eta in (
            ((3, 1), 0.2),
            ((4, -1), 0.1),
            ((3, 2), 0.1),
            ((-2, 3), 0.2),
            ((1, -4), 0.2),
        )
    ],
    display=format_vector_parameters,
    parts=[
        Number(
            "after_one",
            lambda g: _apply_update(g.theta_0, g.eta),
            {
                "ascent": lambda g: _apply_update(g.theta_0, -g.eta),
                "sequential-update": lambda g: _apply_sequential_update(g.theta_0, g.eta),
                "cross-term-dropped": lambda g: [(1 - 2 * g.eta) * t for t in g.theta_0],
            },
        ),
        Number(
            "after_two",
            lambda g: _apply_update(_apply_update(g.theta_0, g.eta), g.eta),
            {
                "ascent": lambda g: _apply_update(_apply_update(g.theta_0, -g.eta), -g.eta),
                "sequential-update": lambda g: _apply_sequential_update(
                    _apply_sequential_update(g.theta_0, g.eta), g.eta
                ),
                "stale-gradient": lambda g: _apply_update(g.theta_0, 2 * g.eta),
                "cross-term-dropped": lambda g: [(1 - 2 * g.eta) ** 2 * t for t in g.theta_0],
            },
        ),
    ],
    wording={
        "sequential-update": N_(
            "Your update of the second parameter uses the new value of the first. At which point "
            "should both partial derivatives of one update be evaluated?"
        ),
        "cross-term-dropped": N_(
            "You used the gradient of the round bowl. What does the cross term add to it?"
        ),
        "stale-gradient": N_(
            "Your second move is a copy of the first. You stand somewhere else now: is the "
            "gradient still the same?"
        ),
    },
    hints=[
        N_("Each update has two stages: first find both partial derivatives, then move."),
        N_(
            r"The gradient is $(2\theta_1+\theta_2,\ \theta_1+2\theta_2)$. Evaluate it at the "
            "start for the first update, and afresh at the new point for the second."
        ),
        N_(
            r"Write the gradient at your start as a pair of numbers, multiply both by $\eta$, and "
            "subtract that pair from the start."
        ),
    ],
)

type Gradient = Callable[[Array], Array]


def _make_linear_gradient(H: NDArray[np.int_], b: NDArray[np.int_], formula: str = "") -> Gradient:
    def gradient(theta: Array) -> Array:
        return np.asarray(H @ theta - b)

    gradient.__doc__ = formula or f"{H.tolist()} @ theta - {b.tolist()}"
    return gradient


def generate_quadratic_problems(
    rng: np.random.Generator,
) -> Iterator[tuple[Gradient, NDArray[Any], float]]:
    """Yield (gradient, theta0, eta) for convergent runs. One `theta0` has an integer dtype."""
    tilted = _make_linear_gradient(
        np.array([[2, 1], [1, 2]]), np.array([0, 0]), "(2θ₁ + θ₂, θ₁ + 2θ₂)"
    )
    yield tilted, np.array([1.0, 3.0]), 0.1
    yield tilted, np.array([5, -2]), 0.25
    for p in (2, 3, 4):
        coupling = np.triu(rng.choice([-1, 1], (p, p)), 1)
        H = coupling + coupling.T + np.diag(rng.integers(p, p + 3, p))
        start = rng.uniform(2, 6, p).round(2) * rng.choice([-1, 1], p)
        yield (
            _make_linear_gradient(H, rng.integers(-1, 2, p)),
            start,
            round(rng.uniform(0.06, 0.12), 3),
        )


def take_step(gradient: Gradient, theta: Array, eta: float) -> Array:
    return theta - eta * gradient(theta)


def _take_ascent_step(gradient: Gradient, theta: Array, eta: float) -> Array:
    return theta + eta * gradient(theta)


def _take_sequential_step(gradient: Gradient, theta: Array, eta: float) -> Array:
    new = np.array(theta, dtype=float)
    for j in range(len(new)):
        new[j] -= eta * gradient(new)[j]
    return new


def _take_step_in_place(gradient: Gradient, theta: Array, eta: float) -> Array:
    theta -= eta * gradient(theta)
    return theta


def _take_step_with_input_dtype(gradient: Gradient, theta: Array, eta: float) -> Array:
    new = np.zeros_like(theta)
    new[:] = theta - eta * gradient(theta)
    return new


ONE_STEP = Exercise(
    id="one-step",
    title=N_("One update, in code"),
    points=2,
    statement=N_(r"""
        Write `descent_step(gradient, theta, eta)`, which returns the point after one update.

        `theta` is a NumPy array of $p$ numbers, for any $p$; they may be integers. `gradient` is a
        function: `gradient(theta)` is the array of the $p$ partial derivatives at `theta`. `eta` is
        the step size. Return a new array, and leave `theta` as it was.
        """),
    parts=[
        Code(
            "descent_step",
            take_step,
            generate_quadratic_problems,
            mistakes={
                "ascent": _take_ascent_step,
                "sequential-update": _take_sequential_step,
                "mutates-input": _take_step_in_place,
                "integer-dtype": _take_step_with_input_dtype,
                "step-size-unused": lambda gradient, theta, eta: theta - gradient(theta),
                "move-for-point": lambda gradient, theta, eta: -eta * gradient(theta),
            },
            switch_off=[gradient_descent],
        )
    ],
    wording={
        "move-for-point": N_("You return the move. Where are you after making it?"),
    },
    hints=[
        N_("NumPy subtracts whole arrays and multiplies them by numbers, so you need no loop."),
        N_("Evaluate the gradient once, at the old point, and copy the vector form of the rule."),
        N_("Begin with `g = gradient(theta)`. Build the result with `-`, not with `-=`."),
    ],
)


def run_descent(gradient: Gradient, theta0: Array, eta: float, steps: int) -> Array:
    states = [theta0]
    while len(states) <= steps:
        states.append(states[-1] - eta * gradient(states[-1]))
    return np.array(states)


def _run_sequential_updates(gradient: Gradient, theta0: Array, eta: float, steps: int) -> Array:
    theta, states = np.array(theta0, dtype=float), [theta0]
    for _k in range(steps):
        for j in range(len(theta)):
            theta[j] -= eta * gradient(theta)[j]
        states.append(theta.copy())
    return np.array(states)


def _run_one_extra_step(gradient: Gradient, theta0: Array, eta: float, steps: int) -> Array:
    states = [theta0]
    for _k in range(steps + 1):
        states.append(states[-1] - eta * gradient(states[-1]))
    return np.array(states)


def _run_one_step_fewer(gradient: Gradient, theta0: Array, eta: float, steps: int) -> Array:
    states = [theta0]
    for _k in range(1, steps):
        states.append(states[-1] - eta * gradient(states[-1]))
    return np.array(states)


def _run_mutating_input(gradient: Gradient, theta0: Array, eta: float, steps: int) -> Array:
    states = [theta0.copy()]
    for _k in range(steps):
        theta0 -= eta * gradient(theta0)
        states.append(theta0.copy())
    return np.array(states)


def _run_returning_final_state(gradient: Gradient, theta0: Array, eta: float, steps: int) -> Array:
    theta = theta0
    for _k in range(steps):
        theta = theta - eta * gradient(theta)
    return theta


DESCENT_LOOP = Exercise(
    id="descent-loop",
    title=N_("The loop"),
    points=3,
    statement=N_(r"""
        Write `descend(gradient, theta0, eta, steps)`, which makes exactly `steps` updates from
        `theta0` and returns the whole history: an array of shape `(steps + 1, p)` whose row $k$ is
        $\boldsymbol\theta_k$. A list of the rows will do as well.

        As before, `gradient(theta)` gives the array of partial derivatives, and `theta0` is an
        array of $p$ numbers that may be integers and must be left as it was. Write the update out
        again here, so that this answer stands on its own.
        """),
    parts=[
        Code(
            "descend",
            run_descent,
            lambda rng: [
                (*problem, steps)
                for problem, steps in zip(
                    generate_quadratic_problems(rng), (2, 3, 1, 7, 4), strict=True
                )
            ],
            mistakes={
                "sequential-update": _run_sequential_updates,
                "off-by-one": _run_one_extra_step,
                "off-by-one/short": _run_one_step_fewer,
                "mutates-input": _run_mutating_input,
                "history-end-only": _run_returning_final_state,
            },
            switch_off=[gradient_descent],
            derived_mistakes=HISTORY_MISTAKES,
        )
    ],
    wording={
        "history-alias": N_(
            "Earlier rows of your history have turned into the last one. Does each row get an "
            "array of its own, or is one array changed again and again?"
        ),
        "history-end-only": N_("You end at the right point. Now keep every point on the way."),
    },
    hints=[
        N_("Keep a list of the points visited. What is in it before the first update?"),
        N_(
            "Repeat `steps` times: take the gradient at the newest point, make a new array for "
            "the next point, and append it."
        ),
        N_("Begin with `theta = np.array(theta0, dtype=float)` and `states = [theta]`."),
    ],
)
