"""Adam, and the comparison of the course's methods."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from course_lib import stochastic
from course_lib.checking import Choice, Code, Condition, Counterexample, Exercise, Number, Written
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import HISTORY_MISTAKES

type Gradient = Callable[[Array], Array]

ADAM_FIRST_MOVE = Exercise(
    id="adam-first-move",
    title=N_("Adam's first move"),
    points=2,
    statement=N_(r"""
    Adam starts with $\beta_1=0.9$, $\beta_2=0.999$, $\varepsilon=0$ and the step $\eta$. Its first
    gradient is $g$. Set `adam_move` to the vector $\theta_1-\theta_0$. Set `uncorrected_move` to
    what it would be with $u$ and $v$ in place of $\hat u$ and $\hat v$. Give each as a list of two
    numbers.
    """),
    variants=[
        {"eta": eta, "g": g}
        for eta, g in [
            (0.1, (200, -0.03)),
            (0.05, (-40, 0.2)),
            (0.2, (0.005, -70)),
            (0.02, (-0.4, 900)),
            (0.3, (-6, -0.08)),
        ]
    ],
    parts=[
        Number(
            "adam_move",
            lambda g: -g.eta * np.sign(g.g),
            {
                "ascent": lambda g: g.eta * np.sign(g.g),
                "adam-unscaled": lambda g: -g.eta * np.array(g.g),
                "adam-one-scale": lambda g: -g.eta * np.array(g.g) / np.linalg.norm(g.g),
            },
        ),
        Number(
            "uncorrected_move",
            lambda g: -g.eta * np.sign(g.g) * 10**0.5,
            {
                "ascent": lambda g: g.eta * np.sign(g.g) * 10**0.5,
                "adam-weight-outside-root": lambda g: -g.eta * np.sign(g.g) * 100,
            },
        ),
    ],
    wording={
        "ascent": N_("Your move points along $g$. Which way is downhill?"),
        "adam-unscaled": N_(r"This is the move of plain descent. What is $\sqrt{\hat v}$?"),
        "adam-one-scale": N_(
            "You divide every coordinate by the same number. Is $v$ a number or a vector?"
        ),
        "adam-weight-outside-root": N_(r"The factor $1-\beta_2$ is under the root too."),
    },
    hints=[
        N_("Both moving averages start at 0, and each coordinate is on its own."),
        N_("Write the four vectors after one update in terms of $g$, before you put numbers in."),
        N_(r"$u=0.1\,g$ and $v=0.001\,g^2$."),
    ],
)


def _run_adam(gradient: Gradient, theta0: Array, eta: float, steps: int, fault: str = "") -> Array:
    """Return the states of Adam, with the mistake `fault` if it is not empty."""
    states, u, v = [np.asarray(theta0, float)], np.zeros(len(theta0)), np.zeros(len(theta0))
    for k in range(1, steps + 1):
        g = gradient(states[-1])
        u, v = 0.9 * u + 0.1 * g, 0.999 * v + 0.001 * (g @ g if fault == "norm" else g**2)
        power = {"uncorrected": np.inf, "first": 1, "shifted": k + 1, "from-zero": k - 1}.get(
            fault, k
        )
        u_hat, v_hat = u / (1 - 0.9**power), v / (1 - 0.999**power)
        if fault == "overwritten":
            u, v = u_hat, v_hat
        scale = {"no-root": v_hat + 1e-8, "epsilon": np.sqrt(v_hat + 1e-8)}.get(
            fault, np.sqrt(v_hat) + 1e-8
        )
        states.append(states[-1] - eta * u_hat / scale)
    return np.array(states)


def _build_adam_mistake(fault: str) -> Callable[..., Array]:
    return lambda gradient, theta0, eta, steps: _run_adam(gradient, theta0, eta, steps, fault)


def _generate_adam_inputs(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    def compute_valley_gradient(theta: Array) -> Array:
        """theta -> (theta[0] / 100, 10 theta[1])"""
        return np.array([0.01, 10]) * theta

    yield compute_valley_gradient, np.array([1.0, -2.0]), 0.5, 1
    yield compute_valley_gradient, np.array([3.0, 1.0]), 0.25, 3
    yield np.sinh, rng.uniform(-2, 2, 3).round(2), 0.3, 6


ADAM_LOOP = Exercise(
    id="adam-loop",
    title=N_("Write Adam"),
    points=3,
    statement=N_(r"""
    Write `adam_states(gradient, theta0, eta, steps)`, with $\beta_1=0.9$, $\beta_2=0.999$ and
    $\varepsilon=10^{-8}$. It returns an array whose `steps + 1` rows are $\theta_0,\theta_1,\dots$.
    `gradient(theta)` gives the gradient; whether that is random makes no difference to Adam.
    The first update has $k=1$: with $k=0$ the bias correction would divide by 0.
    """),
    parts=[
        Code(
            "adam_states",
            lambda gradient, theta0, eta, steps: _run_adam(gradient, theta0, eta, steps),
            _generate_adam_inputs,
            {
                "adam-uncorrected": _build_adam_mistake("uncorrected"),
                "adam-correction-fixed": _build_adam_mistake("first"),
                "adam-correction-shifted": _build_adam_mistake("shifted"),
                "adam-counted-from-zero": _build_adam_mistake("from-zero"),
                "adam-means-overwritten": _build_adam_mistake("overwritten"),
                "adam-no-root": _build_adam_mistake("no-root"),
                "adam-one-scale": _build_adam_mistake("norm"),
                "adam-epsilon-inside": _build_adam_mistake("epsilon"),
            },
            switch_off=[stochastic.adam],
            derived_mistakes={
                code: HISTORY_MISTAKES[code]
                for code in (
                    "history-no-start",
                    "history-no-end",
                    "last-state-only",
                    "history-alias",
                    "ascent",
                )
            },
        )
    ],
    wording={
        "adam-uncorrected": N_("Your first moves are too long. Where is the bias correction?"),
        "adam-correction-fixed": N_(
            "Only your first update is right. Does your correction change with $k$?"
        ),
        "adam-correction-shifted": N_(
            "Your correction is one update ahead. What is $k$ in the first update?"
        ),
        "adam-counted-from-zero": N_(
            r"Your first update already divides by 0. What is $1-\beta^k$ if $k$ starts at 0?"
        ),
        "adam-means-overwritten": N_(
            r"You store $\hat u$ and $\hat v$ in $u$ and $v$. Which pair does the next update need?"
        ),
        "adam-no-root": N_("You divide by a mean of squares. What has the units of the gradient?"),
        "adam-one-scale": N_(
            "You divide every coordinate by the same number. Is $v$ a number or a vector?"
        ),
        "adam-epsilon-inside": N_(r"Nearly. Is $\varepsilon$ under the root or beside it?"),
    },
    hints=[
        N_(r"Three arrays pass from one update to the next: $\theta$, $u$ and $v$."),
        N_("Update the two means, correct them under new names, and then move."),
        N_("Count with `for k in range(1, steps + 1):`."),
    ],
)

ADAM_WIDE_ANGLE = Exercise(
    id="adam-wide-angle",
    title=N_("Hardly downhill"),
    points=2,
    statement=N_(r"""
    Take $\varepsilon=0$. Give a gradient `lopsided_gradient`, a list of up to 100 non-zero numbers,
    for which the angle between Adam's first move and $-g$ has a cosine below $1/n$.
    """),
    variants=[{"n": n} for n in (2, 3, 4, 5)],
    parts=[
        Counterexample(
            "lopsided_gradient",
            shapes=[(None,)],
            conditions=[
                Condition(
                    lambda a, g: 1 <= len(a.lopsided_gradient) <= 100 and all(a.lopsided_gradient),
                    N_("Give from 1 to 100 numbers, none of them 0."),
                ),
                Condition(
                    lambda a, g: len(a.lopsided_gradient) > g.n**2,
                    N_(
                        "With so few coordinates, no gradient gives so wide an angle. How long is "
                        "the move in $p$ dimensions?"
                    ),
                    "too-few-coordinates",
                ),
                Condition(
                    lambda a, g: (
                        (g.n * sum(abs(a.lopsided_gradient))) ** 2
                        < len(a.lopsided_gradient) * sum(a.lopsided_gradient**2)
                    ),
                    N_("The angle is too small. Make the sizes of the entries less alike."),
                    "entries-alike",
                ),
            ],
            example=lambda g: {"lopsided_gradient": [10_000] + [1] * g.n**2},
            mistakes={
                "too-few-coordinates": {"lopsided_gradient": [1000, 1]},
                "entries-alike": {"lopsided_gradient": [1] * 30},
            },
        )
    ],
    hints=[
        N_("The first move ignores the sizes of the entries. When does that matter most?"),
        N_("Try one huge entry and many tiny ones."),
        N_(r"With $p$ entries, the cosine is $\sum_j|g_j|/(\sqrt p\,\|g\|)$."),
    ],
)

SGD_CLAIMS = Exercise(
    id="sgd-claims",
    title=N_("What noise does and does not do"),
    points=0,
    statement=N_("Choose every true claim."),
    parts=[
        Choice(
            "true_sgd_claims",
            options={
                "a": N_(
                    "An unbiased gradient and a small enough step lower the loss at every update."
                ),
                "b": N_(
                    "With replacement, four times the batch halves the noise's standard deviation."
                ),
                "c": N_("Any steps that tend to 0 take SGD to the minimiser."),
                "d": N_(r"If the model fits every point exactly, there is no noise at $\theta^*$."),
                "e": N_("Adam makes the condition number irrelevant."),
            },
            right="bd",
            why={
                "a": N_("Start at the minimiser. What does one update do?"),
                "b": N_("How does the variance depend on $b$?"),
                "c": N_("What if the steps have a finite sum?"),
                "d": N_("What is the gradient of a row whose residual is 0?"),
                "e": N_("What happened when you turned the valley?"),
            },
        )
    ],
    hints=[
        N_("Each claim can be settled with one example from this lesson."),
        N_("For each claim, try first to break it on the constant model."),
        N_("For (a): can any move from the minimiser lower the loss?"),
    ],
)

RACE_EXPLANATION = Exercise(
    id="race-explanation",
    title=N_("Explain the race"),
    points=3,
    statement=N_(r"""
    1. Why do different methods win at the two finish lines? Use the cost of an update and the
       rates.
    2. Now copy every row of the data 1,000 times. The loss is the same function of $\theta$, and
       the batches still have 18 rows. What happens to the number of passes that SGD needs for a
       given gap, and to the number that heavy ball needs? Why?
    """),
    parts=[
        Written(
            rubric=[
                (
                    1,
                    N_(
                        "Early on, a batch's gradient is nearly as useful as the full one, and a "
                        "pass buys many updates."
                    ),
                ),
                (
                    1,
                    N_(
                        "Later the noise limits SGD to about $1/k$, while exact gradients give a "
                        "linear rate, and Newton solves a quadratic at once."
                    ),
                ),
                (
                    1,
                    N_(
                        "Both need as many updates as before, as the loss and the noise are "
                        "unchanged: 1,000 times fewer passes for SGD, the same for heavy ball."
                    ),
                ),
            ]
        )
    ],
    hints=[
        N_("Count updates first, and turn them into passes afterwards."),
        N_("Compare the size of the noise with that of the gradient, early and late."),
        N_("Does $m$ occur in the theorem on SGD?"),
    ],
)
