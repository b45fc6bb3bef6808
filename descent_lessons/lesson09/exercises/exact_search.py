"""Exact line search on a quadratic."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from course_lib import line_search
from course_lib.checking import Code, Condition, Counterexample, Exercise, Given
from course_lib.checking.symbolic import Derivation, Rate, only
from course_lib.language import N_, _
from course_lib.validation import Array
from descent_grader.formulas import Node, count_leaves
from descent_lessons.derived_mistakes import HISTORY_MISTAKES

EXACT_STEP_RULE = Exercise(
    id="exact-step-rule",
    title=N_("The lowest point on the line"),
    points=2,
    statement=N_(r"""
    Let $H$ be symmetric and positive definite, and $g\ne0$. Solve $g^\mathsf{T}(g-\eta Hg)=0$ for
    $\eta$. Type $g^\mathsf{T}$ as `g^T`.
    """),
    parts=[
        Derivation(
            "exact_step_chain",
            start="g^T (g - eta H g) = 0",
            goal="eta = (g^T g)/(g^T H g)",
            assume=["g in R^p", "H in R^(p x p)", "H positive definite", "norm(g) > 0"],
            # On paper the quadratic form is one factor, also after a division sign.
            notation={"/g^T H g": "/(g^T H g)"},
            milestones=["g^T g - eta g^T H g = 0", "eta g^T H g = g^T g"],
            mistakes={
                "exact-step-inverted": "g^T (g - eta H g) = 0\n<=> eta = (g^T H g)/(g^T g)",
                "inner-product-cancelled": "g^T (g - eta H g) = 0\n<=> g = eta H g",
            },
        )
    ],
    wording={
        "exact-step-inverted": N_(
            "Your quotient is upside down. Should a greater curvature give a longer step or a "
            "shorter one?"
        ),
        "inner-product-cancelled": N_(
            r"You cancelled $g^\mathsf{T}$. If an inner product is zero, must one of its vectors "
            "be zero?"
        ),
    },
    hints=[
        N_(r"The equation is between numbers, and it is linear in $\eta$."),
        N_("Multiply out the bracket. You may divide by a number, but not by a vector."),
        N_(r"The first term is $g^\mathsf{T}g$. In the second, bring $\eta$ to the front."),
    ],
)


def _run_with_step_rule(
    H: Array, b: Array, theta0: Array, steps: int, compute_step: Callable[[Array], Any]
) -> Array:
    states = [np.asarray(theta0, float)]
    for _update in range(steps):
        g = H @ states[-1] - b
        states.append(states[-1] - compute_step(g) * g if g.any() else states[-1])
    return np.array(states)


def _run_exact_search(H: Array, b: Array, theta0: Array, steps: int) -> Array:
    return _run_with_step_rule(H, b, theta0, steps, lambda g: g @ g / (g @ H @ g))


def _run_with_inverted_step(H: Array, b: Array, theta0: Array, steps: int) -> Array:
    return _run_with_step_rule(H, b, theta0, steps, lambda g: g @ H @ g / (g @ g))


def _run_with_first_step(H: Array, b: Array, theta0: Array, steps: int) -> Array:
    g0 = H @ theta0 - b
    return _run_with_step_rule(H, b, theta0, steps, lambda g: g0 @ g0 / (g0 @ H @ g0))


def _run_without_zero_check(H: Array, b: Array, theta0: Array, steps: int) -> Array:
    states = [np.asarray(theta0, float)]
    for _update in range(steps):
        g = H @ states[-1] - b
        states.append(states[-1] - g @ g / (g @ H @ g) * g)
    return np.array(states)


def _run_with_tolerance(H: Array, b: Array, theta0: Array, steps: int) -> Array:
    return _run_with_step_rule(
        H, b, theta0, steps, lambda g: 0 if np.allclose(g, 0) else g @ g / (g @ H @ g)
    )


def _run_until_zero_gradient(H: Array, b: Array, theta0: Array, steps: int) -> Array:
    states = _run_exact_search(H, b, theta0, steps)
    return states[: 1 + sum((H @ theta - b).any() for theta in states[:-1])]


def _generate_quadratics(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield np.diag([1.0, 3.0]), np.zeros(2), np.array([3.0, 2.0]), 2
    yield np.array([[3, 1], [1, 2]]), np.array([1, -2]), np.array([2, 1]), 3
    # The first update reaches the minimiser exactly, so the second gradient is 0.
    yield np.diag([2.0, 4.0]), np.array([2.0, 4.0]), np.array([5.0, 1.0]), 3
    # Scaling H leaves the run unchanged, but makes the gradient smaller than a usual tolerance.
    yield np.diag([1e-10, 3e-10]), np.zeros(2), np.array([3.0, 2.0]), 2
    for parameter_count, steps in (3, 4), (5, 3), (2, 0):
        root = rng.normal(size=(parameter_count, parameter_count))
        H = root @ root.T + np.diag(np.arange(1.0, parameter_count + 1))
        yield H, rng.normal(size=parameter_count), rng.normal(size=parameter_count), steps


_HISTORY_CODES = (
    "history-no-start",
    "history-no-end",
    "last-state-only",
    "return-in-loop",
    "history-alias",
    "history-alias/later",
)

EXACT_SEARCH_RUN = Exercise(
    id="exact-search-run",
    title=N_("Descent with exact line search"),
    points=3,
    statement=N_(r"""
    Let $J=\frac12\theta^\mathsf{T}H\theta-b^\mathsf{T}\theta$, whose gradient is $H\theta-b$.
    `run_exact_search(H, b, theta0, steps)` makes `steps` updates, each with its own exact step, and
    returns $\theta_0,\dots,\theta_{\text{steps}}$ as the rows of an array. Where the gradient is
    exactly zero, an update leaves the point where it is.
    """),
    parts=[
        Code(
            "run_exact_search",
            reference=_run_exact_search,
            probes=_generate_quadratics,
            mistakes={
                "exact-step-inverted": _run_with_inverted_step,
                "exact-step-reused": _run_with_first_step,
                "zero-gradient-divided": _run_without_zero_check,
                "small-gradient-as-zero": _run_with_tolerance,
                "stopped-at-zero-gradient": _run_until_zero_gradient,
                "linear-term-omitted": lambda H, b, theta0, steps: _run_exact_search(
                    H, 0 * b, theta0, steps
                ),
            },
            derived_mistakes={code: HISTORY_MISTAKES[code] for code in _HISTORY_CODES},
            switch_off=[line_search.exact_step],
        )
    ],
    wording={
        "exact-step-inverted": EXACT_STEP_RULE.wording["exact-step-inverted"],
        "exact-step-reused": N_(
            "Your first update is right, and then you keep its step. Does the best step depend "
            "on the gradient?"
        ),
        "zero-gradient-divided": N_(
            "Your run reaches the minimiser and then gives `nan`. What is your quotient when $g=0$?"
        ),
        "small-gradient-as-zero": N_(
            "You treat a small gradient as zero. How small is the gradient here, and how far "
            "away is the minimiser?"
        ),
        "stopped-at-zero-gradient": N_(
            "Your run ends when the gradient is zero. How many rows must it still return?"
        ),
        "linear-term-omitted": N_(r"You use $H\theta$ as the gradient. Where does $b$ come in?"),
    },
    hints=[
        N_("This is the descent loop of lesson 00, with the step computed inside it."),
        N_("In each update find the gradient, then the step, then the new point."),
        N_(r"$g^\mathsf{T}Hg$ is `g @ H @ g`, and `g.any()` is false when $g=0$."),
    ],
)


def _measure_worst_case_gaps(given: Given) -> Array:
    states = _run_exact_search(np.diag([1.0, 10.0]), np.zeros(2), np.array([10.0, 1.0]), 30)
    return np.asarray(states**2 @ [1, 10] / 2)


def _find_unsimplified_factor(node: Node) -> str | None:
    """Reject a result that is longer than the expanded quotient of two quadratics."""
    if count_leaves(node) > _MAX_FACTOR_LEAF_COUNT:
        return _("Simplify it further: collect the terms, and cancel the common factors.")
    return None


_MAX_FACTOR_LEAF_COUNT = 10
_GAP_RATIO = "((kappa - eta kappa)^2 + kappa (1 - eta kappa)^2)/(kappa^2 + kappa)"

EXACT_SEARCH_RATE = Exercise(
    id="exact-search-rate",
    title=N_("The rate of the zigzag"),
    points=3,
    statement=N_(r"""
    Let $J=(u^2+\kappa v^2)/2$ with $\kappa>1$, and start at $(u,v)=(\kappa,1)$. The gradient there
    is $(\kappa,\kappa)$, so an update with step $\eta$ multiplies the gap by

    $$\frac{(\kappa-\eta\kappa)^2+\kappa(1-\eta\kappa)^2}{\kappa^2+\kappa}.$$

    Find the exact step, substitute it for $\eta$, and simplify this factor to a short formula in
    `kappa`. The check draws its powers over a measured run with $\kappa=10$.
    """),
    parts=[
        Derivation(
            "zigzag_chain",
            start=_GAP_RATIO,
            goal="((kappa - 1)/(kappa + 1))^2",
            assume=[
                "kappa > 1",
                "eta = 2/(kappa + 1)",
                "g = (kappa, kappa)",
                "H = [[1, 0], [0, kappa]]",
            ],
            milestones=[
                "(kappa (1 - 2/(kappa + 1))^2 + (1 - 2 kappa/(kappa + 1))^2)/(kappa + 1)",
                "(kappa^2 ((kappa - 1)/(kappa + 1))^2 + kappa ((1 - kappa)/(kappa + 1))^2)"
                "/(kappa^2 + kappa)",
                "(kappa (kappa - 1)^2 + (1 - kappa)^2)/(kappa + 1)^3",
            ],
            mistakes={
                "q-vs-q-squared": f"{_GAP_RATIO}\n= (kappa - 1)/(kappa + 1)",
                "inverse-curvature-step": f"{_GAP_RATIO}\n= (kappa - 1)^2/(kappa^2 + kappa)",
            },
            form=[only("kappa"), _find_unsimplified_factor],
            rate=Rate(_measure_worst_case_gaps, N_("gap, with κ = 10"), at={"kappa": 10}),
        )
    ],
    wording={
        "inverse-curvature-step": N_(
            r"This is the factor for the step $1/L$. What are $g^\mathsf{T}g$ and "
            r"$g^\mathsf{T}Hg$ here?"
        )
    },
    hints=[
        N_(r"Use your formula for the exact step, with $H=\operatorname{diag}(1,\kappa)$."),
        N_(r"Work out $1-\eta$ and $1-\eta\kappa$ first, and compare their squares."),
        N_(r"$g^\mathsf{T}g=2\kappa^2$ and $g^\mathsf{T}Hg=\kappa^2+\kappa^3$."),
    ],
)


def _compute_final_loss(steps: list[Fraction | None], g: Given) -> Fraction:
    """Return J after one update for each entry of `steps`; None selects the exact step."""
    u, v = Fraction(g.L), Fraction(g.mu)
    for eta in steps:
        if eta is None:
            g_u, g_v = g.mu * u, g.L * v
            eta = (g_u**2 + g_v**2) / (g.mu * g_u**2 + g.L * g_v**2)
        u, v = u * (1 - eta * g.mu), v * (1 - eta * g.L)
    return Fraction(g.mu * u**2 + g.L * v**2) / 2


BEAT_EXACT_SEARCH = Exercise(
    id="beat-exact-search",
    title=N_("Beat the exact search"),
    points=2,
    statement=N_(r"""
    Let $J=(\mu u^2+Lv^2)/2$, and start at $(u,v)=(L,\mu)$. Set `planned_steps` to two positive
    steps $(\eta_0,\eta_1)$ such that two gradient updates with them end at less than a tenth of the
    loss that two exact line searches reach.
    """),
    variants=[{"mu": mu, "L": L} for mu, L in [(2, 10), (1, 8), (4, 25), (5, 40), (3, 20)]],
    parts=[
        Counterexample(
            "planned_steps",
            shapes=[(2,)],
            conditions=[
                Condition(
                    lambda a, g: min(a.planned_steps) > 0, N_("Both steps must be positive.")
                ),
                Condition(
                    lambda a, g: (
                        _compute_final_loss(a.planned_steps, g)
                        != _compute_final_loss([None, None], g)
                    ),
                    N_(
                        "These steps end at the same loss as the exact search. Must the "
                        "first update be the best one by itself?"
                    ),
                    mistake="greedy-steps",
                ),
                Condition(
                    lambda a, g: (
                        10 * _compute_final_loss(a.planned_steps, g)
                        < _compute_final_loss([None, None], g)
                    ),
                    N_(
                        "Your final loss is not below a tenth of the exact search's. By what "
                        "do your two updates together multiply $u$, and by what $v$?"
                    ),
                ),
            ],
            example=lambda g: {"planned_steps": (Fraction(1, g.L), Fraction(1, g.mu))},
            mistakes={"greedy-steps": lambda g: {"planned_steps": (Fraction(2, g.L + g.mu),) * 2}},
        )
    ],
    hints=[
        N_("The exact search compromises between the two directions at every update."),
        N_("Give each update one direction to deal with."),
        N_(r"Two updates multiply $v$ by $(1-\eta_0L)(1-\eta_1L)$. How small can that be?"),
    ],
)
