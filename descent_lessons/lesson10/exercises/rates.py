"""The stability and asymptotic rate of heavy ball on a quadratic."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import sqrt
from typing import Any

import numpy as np

from course_lib.checking import Code, Exercise, Given, Number
from course_lib.checking.symbolic import Derivation, Rate, isolated
from course_lib.language import N_, _
from course_lib.momentum import best_heavy_ball, heavy_ball, momentum_factor
from course_lib.validation import Array
from descent_grader.formulas import Node, has_alternatives
from descent_lessons.lesson10.problems import compute_roots

_RESCUE_START = "|1 + beta - eta L| < 1 + beta"

MOMENTUM_RESCUE = Exercise(
    id="momentum-rescue",
    title=N_("Rescue a step that is too long"),
    points=2,
    statement=N_(r"""
    Suppose that $L>0$ and $2<\eta L<4$, so that plain descent diverges. Which $\beta$ in $[0,1)$
    make the steepest direction converge? Solve the lemma's condition $|1+\beta-\eta L|<1+\beta$
    for $\beta$.
    """),
    parts=[
        Derivation(
            "rescue_chain",
            start=_RESCUE_START,
            goal="beta > eta L/2 - 1",
            assume=["L > 0", "2 < eta L < 4", "0 <= beta < 1"],
            milestones=["-(1 + beta) < 1 + beta - eta L < 1 + beta", "eta L < 2 + 2 beta"],
            form=isolated("beta"),
            mistakes={
                "momentum-counted-once": (
                    f"{_RESCUE_START}\n<=> eta L < 2 + beta\n<=> beta > eta L - 2"
                ),
                "inequality-flipped": (
                    f"{_RESCUE_START}\n<=> eta L < 2 + 2 beta\n<=> beta < eta L/2 - 1"
                ),
            },
        )
    ],
    wording={
        "momentum-counted-once": N_(
            r"There is a $\beta$ on each side. How many are there once you have collected them?"
        ),
        "closed-interval": N_(
            "At the end of your range one root is $-1$. Does that component shrink?"
        ),
    },
    hints=[
        N_("An inequality for an absolute value is two inequalities."),
        N_(r"One of the two holds for every $\beta$. Collect the terms in $\beta$ in the other."),
        N_(r"The one that matters is $-(1+\beta)<1+\beta-\eta L$."),
    ],
)


def _tabulate_roots(curvatures: Array, eta: float, beta: float) -> Array:
    """Return the characteristic roots, with one row for each entry of `curvatures`."""
    return np.array([compute_roots(1 + beta - eta * lam, beta) for lam in curvatures])


def compute_heavy_ball_rate(curvatures: Array, eta: float, beta: float) -> float:
    return float(np.abs(_tabulate_roots(curvatures, eta, beta)).max())


def _build_wrong_rate(reduce_roots: Callable[[Array], Any]) -> Callable[..., float]:
    return lambda curvatures, eta, beta: float(reduce_roots(_tabulate_roots(curvatures, eta, beta)))


def _compute_rate_with_real_sqrt(curvatures: Array, eta: float, beta: float) -> float:
    """Return NaN if a root is complex, as `np.sqrt` does for a negative discriminant."""
    roots = _tabulate_roots(curvatures, eta, beta)
    return np.nan if roots.imag.any() else float(np.abs(roots).max())


def _compute_rate_with_negated_product(curvatures: Array, eta: float, beta: float) -> float:
    """Return the greatest |z| for z^2 - s z - beta = 0."""
    return float(np.abs([compute_roots(1 + beta - eta * lam, -beta) for lam in curvatures]).max())


def _generate_rate_probes(rng: np.random.Generator) -> Iterator[tuple[Array, float, float]]:
    """Yield positive, complex, negative and unstable dominant roots, none of them repeated."""
    cases = [
        ([1], 0.02, 0.25),
        ([4, 9], 0.1, 0.64),
        ([5, 28, 12], 0.1, 0.5),
        ([20, 1, 6], 0.05, 0.3),
        ([2, 40], 0.1, 0.2),
        ([1, 3], 0.2, 0.0),
    ]
    for curvatures, eta, beta in cases:
        yield np.array(curvatures) + rng.integers(0, 10, len(curvatures)) / 20, eta, beta


HEAVY_BALL_RATE = Exercise(
    id="heavy-ball-rate",
    title=N_("The rate from the roots"),
    points=3,
    statement=N_(r"""
    Write `heavy_ball_rate(curvatures, eta, beta)`, which returns the asymptotic rate: the greatest
    $|z|$ among the roots for all the eigenvalues in the array `curvatures`. They come in no
    particular order, and the rate may be above 1.
    """),
    parts=[
        Code(
            "heavy_ball_rate",
            compute_heavy_ball_rate,
            _generate_rate_probes,
            mistakes={
                "root-real-part": _build_wrong_rate(lambda z: np.abs(z.real).max()),
                "root-plus-only": _build_wrong_rate(lambda z: np.abs(z[:, 0]).max()),
                "root-smaller": _build_wrong_rate(lambda z: np.abs(z).min(axis=1).max()),
                "root-smaller/direction": _build_wrong_rate(lambda z: np.abs(z).max(axis=1).min()),
                "plateau-everywhere": lambda curvatures, eta, beta: sqrt(beta),
                "real-square-root": _compute_rate_with_real_sqrt,
                "root-product-sign": _compute_rate_with_negated_product,
                "steepest-only": lambda curvatures, eta, beta: compute_heavy_ball_rate(
                    curvatures.max(keepdims=True), eta, beta
                ),
            },
        )
    ],
    wording={
        "root-real-part": N_(
            "You drop the imaginary part of a complex root. What is $|z|$ for $z=x+iy$?"
        ),
        "root-plus-only": N_(
            "You use only the root with the plus sign. When $s<0$, which root is further from 0?"
        ),
        "root-smaller": N_(
            "You follow a root that dies out sooner than another. Which term is left in the end?"
        ),
        "real-square-root": N_(
            r"`np.sqrt` of a negative float is `nan`. What are the roots when $s^2<4\beta$?"
        ),
        "root-product-sign": N_(
            r"Your roots multiply to $-\beta$. Check the sign of the equation's constant term."
        ),
        "steepest-only": N_(
            "You use only the greatest eigenvalue. It is the first to diverge, but is it always "
            "the slowest to converge?"
        ),
        "plateau-everywhere": N_(
            r"The size $\sqrt\beta$ is that of complex roots. What if $s^2>4\beta$?"
        ),
    },
    hints=[
        N_("Each eigenvalue has two roots, and they may be complex."),
        N_("`np.roots` takes a polynomial's coefficients, and `np.abs` accepts complex numbers."),
        N_("For one eigenvalue the coefficients are `[1, -(1 + beta - eta * lam), beta]`."),
    ],
)

_DOUBLE_ROOT_START = "1 + r^2 - eta mu = 2 r"


def _require_single_root(node: Node) -> str | None:
    """Reject `r = 1 ± sqrt(eta mu)`, which `0 < r < 1` makes equivalent to the goal."""
    if has_alternatives(node):
        return _("Only one of the two solutions is the rate. End with that one, as `r = ...`.")
    return None


MOMENTUM_FOR_STEP = Exercise(
    id="momentum-for-step",
    title=N_("The best rate for a given step"),
    points=3,
    statement=N_(r"""
    The step is fixed, with $\eta>0$, $\mu>0$ and $\eta\mu<1$. As $\beta$ rises, the flattest
    direction gets faster until its two roots meet, at $s=2\sqrt\beta$, and then slower. Its rate
    there is $r=\sqrt\beta$, with $0<r<1$. In terms of $r$, the condition $s=2\sqrt\beta$ reads
    $1+r^2-\eta\mu=2r$. Solve it for $r$, and end with the one solution that is the rate.

    The check draws your $r^k$ over a run with $\eta\mu=0.01$. The two should end up nearly
    parallel.
    """),
    parts=[
        Derivation(
            "double_root_chain",
            notation={"beta": "(r^2)"},
            start=_DOUBLE_ROOT_START,
            goal="r = 1 - sqrt(eta mu)",
            assume=["eta > 0", "mu > 0", "eta mu < 1", "0 < r < 1"],
            milestones=["(1 - r)^2 = eta mu", "1 - r = sqrt(eta mu)"],
            form=[isolated("r"), _require_single_root],
            mistakes={
                "root-above-one": (
                    f"{_DOUBLE_ROOT_START}\n<=> (1 - r)^2 = eta mu\n<=> r = 1 + sqrt(eta mu)"
                ),
                "root-above-one/unsolved": (
                    f"{_DOUBLE_ROOT_START}\n<=> (r - 1)^2 = eta mu\n<=> r - 1 = sqrt(eta mu)"
                ),
                "square-root-omitted": (
                    f"{_DOUBLE_ROOT_START}\n<=> (1 - r)^2 = eta mu\n<=> r = 1 - eta mu"
                ),
            },
            rate=Rate(
                lambda g: heavy_ball(lambda e: e, [1], 0.01, 0.81, 150).thetas[:, 0],
                N_("error, with ημ = 0.01"),
                at={"eta": Fraction(1, 100), "mu": 1},
            ),
        )
    ],
    wording={
        "root-above-one": N_("The equation has two solutions. Which of them lies between 0 and 1?"),
        "square-root-omitted": N_(
            "That is the factor of plain descent. When you removed the square on one side, what "
            "did you do to the other?"
        ),
    },
    hints=[
        N_("This is a quadratic equation in $r$."),
        N_("Complete the square, and use $r<1$ to choose the sign of the root."),
        N_(r"Bring the terms in $r$ together: $1-2r+r^2=\eta\mu$."),
    ],
)


def _format_hessian(g: Given) -> str:
    """Return the LaTeX of a matrix with eigenvalues `g.mu` and `g.L`, whose sum must be even."""
    a, b = (g.L + g.mu) // 2, (g.L - g.mu) // 2
    return rf"$H=\begin{{pmatrix}}{a}&{b}\\{b}&{a}\end{{pmatrix}}$"


TUNE_HEAVY_BALL = Exercise(
    id="tune-heavy-ball",
    title=N_("Tune the ball"),
    points=3,
    statement=N_(r"""
    A quadratic has the Hessian $H$ below. Set `tuned_eta` and `tuned_beta` to heavy ball's fastest
    pair, and `tuned_rate` to the asymptotic rate that it gives.
    """),
    variants=[{"mu": mu, "L": L} for mu, L in [(1, 49), (4, 36), (4, 100), (1, 121), (9, 121)]],
    display=_format_hessian,
    parts=[
        Number(
            "tuned_eta",
            lambda g: best_heavy_ball(g.mu, g.L)[0],
            {"plain-descent-tuning": lambda g: 2 / (g.L + g.mu)},
        ),
        Number(
            "tuned_beta",
            lambda g: best_heavy_ball(g.mu, g.L)[1],
            {
                "rate-as-beta": lambda g: momentum_factor(g.mu, g.L),
                "plain-descent-tuning": lambda g: ((g.L - g.mu) / (g.L + g.mu)) ** 2,
                "diagonal-as-eigenvalues": 0,
            },
        ),
        Number(
            "tuned_rate",
            lambda g: momentum_factor(g.mu, g.L),
            {
                "rate-as-beta": lambda g: momentum_factor(g.mu, g.L) ** 2,
                "plain-descent-tuning": lambda g: (g.L - g.mu) / (g.L + g.mu),
                "diagonal-as-eigenvalues": 0,
            },
        ),
    ],
    wording={
        "plain-descent-tuning": N_(
            "This comes from lesson 04's formula for plain descent. Did you find the "
            "eigenvalues, and take their square roots?"
        ),
        "diagonal-as-eigenvalues": N_(
            r"Zero would need $\mu=L$. Are the diagonal entries of this $H$ its eigenvalues?"
        ),
        "rate-as-beta": N_(
            r"You have confused the rate with $\beta$. Which is the size of one root, and which "
            "the product of the two?"
        ),
    },
    hints=[
        N_("The theorem needs only the least and the greatest eigenvalue."),
        N_(r"Find $\sqrt\mu$ and $\sqrt L$, then the rate, and $\beta$ from the rate."),
        N_("Multiply $H$ by $(1,1)$ and by $(1,-1)$."),
    ],
)
