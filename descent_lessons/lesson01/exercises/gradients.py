"""The gradient of a nonlinear model's loss."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course_lib import losses
from course_lib.checking import (
    Code,
    Exercise,
)
from course_lib.checking.symbolic import Derivation, only
from course_lib.language import N_
from course_lib.validation import Array
from descent_lessons.derived_mistakes import GRADIENT_MISTAKES

LOSS_GRADIENT = Exercise(
    id="loss-gradient",
    title=N_("Differentiate a loss"),
    points=3,
    statement=N_(r"""
        The model is $(ax+b)^n$, with your $n$, so that

        $$r_i=(ax_i+b)^n-y_i,\qquad J=\frac1{2m}\sum_i r_i^2 .$$

        Derive $\partial J/\partial a$, as a sum in which no derivative is left. It may contain
        $r_i$.
        """),
    variants=[{"n": n} for n in (3, 2, 4, 5)],
    parts=[
        Derivation(
            "gradient_steps",
            start="dJ/da",
            goal=lambda g: f"{g.n}/m sum_i r_i x_i (a x_i + b)^{g.n - 1}",
            assume=lambda g: [
                "x, y in R^m",
                f"r_i = (a x_i + b)^{g.n} - y_i",
                "J = sum_i r_i^2/(2m)",
            ],
            form=only("a", "b", "m", "r", "x", "y"),
            milestones=["1/(2m) sum_i d/da (r_i^2)", "1/(2m) sum_i 2 r_i dr_i/da"],
            mistakes={
                "gradient-factor-two": "dJ/da\n= 2/m sum_i r_i dr_i/da",
                "missing-mean": "dJ/da\n= sum_i r_i dr_i/da",
                "residual-sign": "dJ/da\n= -1/m sum_i r_i dr_i/da",
                "inner-factor-lost": "dJ/da\n= n/m sum_i r_i (a x_i + b)^(n - 1)",
                "inner-factor-lost/all": "dJ/da\n= 1/m sum_i r_i",
                "power-left-out": "dJ/da\n= 1/m sum_i r_i x_i",
                "half-kept": "dJ/da\n= 1/(2m) sum_i r_i dr_i/da",
            },
        )
    ],
    wording={
        "inner-factor-lost": N_(
            "The chain rule has stopped too soon. Follow $a$ all the way in: the square depends on "
            "$r_i$, which depends on $ax_i+b$, which depends on $a$."
        ),
        "power-left-out": N_("That would be right for a line. What has become of the power $n$?"),
        "half-kept": N_("Your gradient is half what it should be. What cancels the $1/2$ in $J$?"),
    },
    hints=[
        N_("The derivative of a sum is the sum of the derivatives, so deal with one term."),
        N_(
            r"Use the chain rule twice: for the square of $r_i$, and for the power inside $r_i$. "
            "The data $x_i$, $y_i$ and the parameter $b$ are frozen."
        ),
        N_(
            r"The derivative of $r_i^2$ is $2r_i\,\partial r_i/\partial a$. "
            "Now find the last factor."
        ),
    ],
)


def _generate_growth_problems(rng: np.random.Generator) -> Iterator[tuple[NDArray[Any], ...]]:
    yield np.array([0.0, 1.0, 2.0]), np.array([1.0, 3.0, 7.0]), np.array([2.0, 0.0])
    yield np.array([0, 1, 2, 4]), np.array([1, 3, 2, 6]), np.array([2, -1])
    for m in (5, 7):
        theta = np.array([rng.uniform(1.5, 3), rng.uniform(0.2, 0.8)])
        yield rng.uniform(-1, 3, m).round(2), rng.uniform(0, 9, m).round(2), theta.round(2)


def compute_growth_gradient(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean((a * e - y) * e), np.mean((a * e - y) * a * x * e)])


def _compute_halved_gradient(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean((a * e - y) * e) / 2, np.mean((a * e - y) * a * x * e) / 2])


def _compute_gradient_without_x(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean((a * e - y) * e), np.mean((a * e - y) * a * e)])


def _compute_gradient_without_a(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean((a * e - y) * e), np.mean((a * e - y) * x * e)])


def _compute_gradient_in_x(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean((a * e - y) * e), np.mean((a * e - y) * a * theta[1] * e)])


def _compute_gradient_without_residual(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean(e), np.mean(a * x * e)])


def _compute_product_of_means(x: Array, y: Array, theta: Array) -> Array:
    a, e = theta[0], np.exp(theta[1] * x)
    return np.array([np.mean(a * e - y) * np.mean(e), np.mean(a * e - y) * np.mean(a * x * e)])


GROWTH_GRADIENT = Exercise(
    id="growth-gradient",
    title=N_("The gradient for exponential growth"),
    points=3,
    statement=N_(r"""
        Write `growth_gradient(x, y, theta)` for the model $f_\theta(x)=a\,e^{bx}$. As before, `x`
        and `y` have shape `(m,)` and `theta` holds $(a,b)$. Return the gradient of the mean squared
        loss, $(\partial J/\partial a,\ \partial J/\partial b)$, from the formula and not from
        difference quotients. `np.exp` is the exponential function.
        """),
    parts=[
        Code(
            "growth_gradient",
            compute_growth_gradient,
            _generate_growth_problems,
            mistakes={
                "half-kept": _compute_halved_gradient,
                "inner-factor-lost/x": _compute_gradient_without_x,
                "inner-factor-lost/a": _compute_gradient_without_a,
                "derivative-in-x": _compute_gradient_in_x,
                "residual-left-out": _compute_gradient_without_residual,
                "product-of-means": _compute_product_of_means,
            },
            switch_off=[losses.gradient, losses.numerical_gradient],
            derived_mistakes=GRADIENT_MISTAKES,
        )
    ],
    wording={
        "half-kept": N_("Your gradient is half what it should be. What cancels the $1/2$ in $J$?"),
        "inner-factor-lost": N_(
            "The first entry is right, and the second lacks a factor. Check your derivative of "
            r"$a\,e^{bx}$ with respect to $b$."
        ),
        "product-of-means": N_(
            "You multiply two means. Each point has its own residual: which comes first, "
            "multiplying or averaging?"
        ),
        "derivative-in-x": N_(
            "Your second entry differentiates the model with respect to $x$. The data stand "
            "still: which letter moves?"
        ),
        "residual-left-out": N_(
            "This is the mean of the model's gradients. What should each of them be multiplied by?"
        ),
    },
    hints=[
        N_("You need the residuals, and the model's derivative with respect to each parameter."),
        N_(
            "Each entry is the mean, over the data, of the residual times one of those derivatives."
        ),
        N_(r"$\partial f/\partial a=e^{bx}$, so the first entry is the mean of $r_i\,e^{bx_i}$."),
    ],
)
