"""Predicting the number of updates from the condition number."""

import math
from collections.abc import Iterator

import numpy as np

from course_lib.checking import Code, Exercise, Given, Number
from course_lib.checking.symbolic import Derivation
from course_lib.language import N_
from course_lib.validation import Array
from descent_grader.questions.variants import format_latex
from descent_lessons.lesson07.exercises.tables import (
    SPANS,
    build_standardised_design,
    compute_condition_number,
    format_span,
    format_species,
    get_all_years,
    select_co2_years,
    select_globally_standardised_rows,
    select_penguins,
)

FORECAST_RULE = Exercise(
    id="forecast-rule",
    title=N_("A rule for the forecast"),
    points=3,
    statement=N_(r"""
        Let $\kappa > 1$, $0 < \varepsilon < 1$, and let $k$ be a whole number with
        $k \ge \kappa\ln(1/\varepsilon)$. Show that $(1 - 1/\kappa)^k \le \varepsilon$. You may use
        $1 - t \le e^{-t}$, which holds for every real $t$.
    """),
    parts=[
        Derivation(
            "forecast_chain",
            start="(1 - 1/kappa)^k",
            goal="<= epsilon",
            assume=["kappa > 1", "0 < epsilon < 1", "k in Z", "k > 0"],
            premises=["k >= kappa ln(1/epsilon)"],
            # The theorem applied before or after a logarithm, and before or after the bound on k.
            via=[
                "(1 - 1/kappa)^k <= exp(-k/kappa)",
                "exp(k/kappa) <= (1 - 1/kappa)^(-k)",
                "(1 - 1/kappa)^kappa <= exp(-1)",
                "k ln(1 - 1/kappa) <= -k/kappa",
                "k/kappa <= -k ln(1 - 1/kappa)",
                "(1 - 1/kappa)^(kappa ln(1/epsilon)) <= epsilon",
                "kappa ln(1/epsilon) ln(1 - 1/kappa) <= ln(epsilon)",
                "ln(epsilon)/ln(1 - 1/kappa) <= kappa ln(1/epsilon)",
            ],
            milestones=["<= exp(-k/kappa)"],
            notation={"q": "(1 - 1/kappa)"},
        )
    ],
    hints=[
        N_("Replace the base by something whose powers are easy to handle."),
        N_(
            "Bound the base by an exponential. Then use what you know about $k$, minding the "
            "minus sign in the exponent."
        ),
        N_(
            r"Take $t = 1/\kappa$. Both sides are positive, so you may raise them to the power "
            "$k$."
        ),
    ],
)

KAPPA_MESSAGES = {
    "condition-of-a": N_(
        r"This is the square root of $\kappa$, which is what `np.linalg.cond(A)` gives. Whose "
        r"eigenvalues are $\mu$ and $L$?"
    ),
}


def compute_raw_kappa(g: Given) -> float:
    return compute_condition_number(np.vander(select_co2_years(g)[0], 2))


FORECAST_SPAN = Exercise(
    id="forecast-span",
    title=N_("Forecast your own crawl"),
    points=2,
    statement=N_(r"""
        Take your span of `course_lib.datasets.co2()`, and the line $ax + b$ with the calendar year
        itself as $x$. In code, the ends of your span are `first` and `last` of
        `course_lib.given("forecast-span")`.

        Give the condition number of the Hessian as `span_kappa`, and the forecast
        $\kappa\ln(1/\varepsilon)$ for $\varepsilon = 10^{-6}$ as `span_updates`. Do not try to run
        it.
    """),
    variants=SPANS,
    display=format_span,
    parts=[
        Number(
            "span_kappa",
            compute_raw_kappa,
            {
                "kappa-inverted": lambda g: 1 / compute_raw_kappa(g),
                "diagonal-as-spectrum": lambda g: np.mean(select_co2_years(g)[0] ** 2),
                "condition-of-a": lambda g: math.sqrt(compute_raw_kappa(g)),
                "whole-record": lambda g: compute_condition_number(np.vander(get_all_years(), 2)),
            },
            digits=3,
        ),
        Number(
            "span_updates",
            lambda g: compute_raw_kappa(g) * math.log(1e6),
            {
                "common-logarithm": lambda g: 6 * compute_raw_kappa(g),
                "q-vs-q-squared": lambda g: compute_raw_kappa(g) * math.log(1e3),
            },
            digits=3,
        ),
    ],
    wording={
        **KAPPA_MESSAGES,
        "whole-record": N_("This belongs to the whole record. Keep only the rows of your span."),
        "common-logarithm": N_(
            "You used the logarithm to base 10. Which base did the derivation use?"
        ),
    },
    hints=[
        N_("The targets play no part: $H$ depends on the inputs alone."),
        N_(
            r"Build $A$ from your rows and get $\mu$ and $L$ from "
            "`course_lib.ls_curvatures(A)`."
        ),
        N_(
            "Select rows with a mask: `x = year[(p.first <= year) & (year < p.last)]`, where "
            "`p` holds your numbers."
        ),
    ],
)


def count_updates(A: Array, y: Array, eps: float) -> int:
    H = A.T @ A / len(y)
    minimiser = np.linalg.lstsq(A, y)[0]
    error, eta, k = -minimiser, 1 / np.linalg.eigvalsh(H)[-1], 0
    while np.linalg.norm(error) > eps * np.linalg.norm(minimiser):
        error, k = error - eta * H @ error, k + 1
    return k


def count_states(A: Array, y: Array, eps: float) -> int:
    H = A.T @ A / len(y)
    minimiser = np.linalg.lstsq(A, y)[0]
    error, eta, k = -minimiser, 1 / np.linalg.eigvalsh(H)[-1], 1
    while np.linalg.norm(error) > eps * np.linalg.norm(minimiser):
        error, k = error - eta * H @ error, k + 1
    return k


def count_updates_with_absolute_tolerance(A: Array, y: Array, eps: float) -> int:
    H = A.T @ A / len(y)
    error, eta, k = np.linalg.lstsq(A, y)[0], 1 / np.linalg.eigvalsh(H)[-1], 0
    while np.linalg.norm(error) > eps:
        error, k = error - eta * H @ error, k + 1
    return k


def count_updates_with_unscaled_hessian(A: Array, y: Array, eps: float) -> int:
    minimiser = np.linalg.lstsq(A, y)[0]
    H = A.T @ A / len(y)
    error, eta, k = -minimiser, 1 / np.linalg.eigvalsh(A.T @ A)[-1], 0
    while np.linalg.norm(error) > eps * np.linalg.norm(minimiser):
        error, k = error - eta * H @ error, k + 1
    return k


def count_updates_with_squared_error(A: Array, y: Array, eps: float) -> int:
    H = A.T @ A / len(y)
    minimiser = np.linalg.lstsq(A, y)[0]
    error, eta, k = -minimiser, 1 / np.linalg.eigvalsh(H)[-1], 0
    while error @ error > eps * (minimiser @ minimiser):
        error, k = error - eta * H @ error, k + 1
    return k


def compute_worst_case_count(A: Array, y: Array, eps: float) -> int:
    return int(np.ceil(np.log(eps) / np.log(1 - np.linalg.cond(A) ** -2)))


def generate_well_conditioned_problems(
    rng: np.random.Generator,
) -> Iterator[tuple[Array, Array, float]]:
    yield np.diag([2.0, 1.0]), np.array([6.0, 4.0]), 0.1
    for m, p, eps in ((4, 2, 0.02), (5, 3, 0.05), (6, 2, 0.003)):
        while not 2 < compute_condition_number(A := rng.uniform(-2, 3, (m, p)).round(1)) < 7:
            pass
        yield A, rng.uniform(5, 20, m).round(1), eps


COUNT_UPDATES = Exercise(
    id="count-updates",
    title=N_("Count the updates"),
    points=3,
    statement=N_(r"""
        Write `count_updates(A, y, eps)`. It runs descent on $J = \|A\theta - y\|^2/(2m)$ from
        $\theta_0 = 0$ with $\eta = 1/L$, and returns the least $k$ with
        $\|\theta_k - \theta^*\| \le \varepsilon\,\|\theta_0 - \theta^*\|$.

        `A` has shape `(m, p)` and independent columns, `y` has shape `(m,)`, and
        $0 < \varepsilon < 1$. You may call anything in `course_lib`: `solve_least_squares` gives
        $\theta^*$ and `ls_curvatures` gives $(\mu, L)$.
    """),
    parts=[
        Code(
            "count_updates",
            count_updates,
            generate_well_conditioned_problems,
            mistakes={
                "off-by-one": count_states,
                "absolute-tolerance": count_updates_with_absolute_tolerance,
                "hessian-unscaled": count_updates_with_unscaled_hessian,
                "squared-error-tested": count_updates_with_squared_error,
                "bound-for-count": compute_worst_case_count,
            },
        )
    ],
    wording={
        "absolute-tolerance": N_(
            r"You compare the error with $\varepsilon$ itself. Should the count change if all "
            "the targets are multiplied by 1000?"
        ),
        "squared-error-tested": N_(
            r"You stop when the square of the error has shrunk by $\varepsilon$. How much has the "
            "error itself shrunk by then?"
        ),
        "bound-for-count": N_(
            "This is the number of updates that the theorem guarantees. The question is how "
            "many this run takes."
        ),
    },
    hints=[
        N_(r"This is an experiment, so you are allowed to know $\theta^*$ in advance."),
        N_("Use a `while` loop that updates and counts as long as the error is too large."),
        N_(
            r"As $\theta_0 = 0$, the initial error is `np.linalg.norm(best)`, where `best` is "
            r"$\theta^*$."
        ),
    ],
)


def compute_species_kappa(g: Given) -> float:
    return compute_condition_number(build_standardised_design(select_penguins(g)[0]))


def compute_update_bound(g: Given) -> int:
    return math.ceil(math.log(g.eps) / math.log(1 - 1 / compute_species_kappa(g)))


def count_observed_updates(g: Given) -> int:
    X, y = select_penguins(g)
    return count_updates(build_standardised_design(X), y, g.eps)


FORECAST_SPECIES = Exercise(
    id="forecast-species",
    title=N_("Predict, then confirm"),
    points=3,
    statement=N_(r"""
        Take the rows of `course_lib.datasets.penguins()` for your species. Fit `body_mass_g` to
        `bill_length_mm`, `bill_depth_mm` and `flipper_length_mm`, each standardised over those
        rows, and a constant. Descent starts from 0 with $\eta = 1/L$.

        Give the condition number `bird_kappa`; the least $k$ with
        $(1 - 1/\kappa)^k \le \varepsilon$ as `bird_promised`; and, as `bird_observed`, the least
        $k$ at which the error $\|\theta_k - \theta^*\|$ really is at most $\varepsilon$ times the
        initial error. In code, `species` and `eps` are in `course_lib.given("forecast-species")`.
    """),
    variants=[
        {"species": species, "eps": eps}
        for species, eps in [
            ("Gentoo", 1e-6),
            ("Adelie", 1e-8),
            ("Chinstrap", 1e-6),
            ("Gentoo", 1e-8),
            ("Adelie", 1e-5),
            ("Chinstrap", 1e-7),
        ]
    ],
    display=lambda g: format_species(g, rf"\varepsilon = {format_latex(g.eps)}"),
    parts=[
        Number(
            "bird_kappa",
            compute_species_kappa,
            {
                "kappa-inverted": lambda g: 1 / compute_species_kappa(g),
                "condition-of-a": lambda g: math.sqrt(compute_species_kappa(g)),
                "scaled-before-selecting": lambda g: compute_condition_number(
                    select_globally_standardised_rows(g)
                ),
            },
        ),
        Number(
            "bird_promised",
            compute_update_bound,
            {
                "count-floor": lambda g: compute_update_bound(g) - 1,
                "rule-of-thumb": lambda g: math.ceil(
                    compute_species_kappa(g) * math.log(1 / g.eps)
                ),
            },
            digits=None,
        ),
        Number(
            "bird_observed",
            count_observed_updates,
            {
                "off-by-one/long": lambda g: count_observed_updates(g) + 1,
                "off-by-one/short": lambda g: count_observed_updates(g) - 1,
                "bound-for-count": compute_update_bound,
            },
            digits=None,
        ),
    ],
    wording={
        **KAPPA_MESSAGES,
        "scaled-before-selecting": N_(
            "You standardised over all the penguins. Do your columns have mean 0 on the rows "
            "that you fit?"
        ),
        "rule-of-thumb": N_(
            r"This is $\kappa\ln(1/\varepsilon)$, which is enough but, for a small $\kappa$, "
            "not the least. Solve the inequality itself."
        ),
        "bound-for-count": COUNT_UPDATES.wording["bound-for-count"],
    },
    hints=[
        N_("The first two numbers need only $A$. The third needs a run."),
        N_(
            "Select the rows first and standardise afterwards. `course_lib.steps_needed` "
            "solves the inequality, and `course_lib.ls_descent(...).thetas` holds a whole "
            "run."
        ),
        N_(
            "Start from the cell above, with the mask `birds['species'] == p.species`, where "
            "`p` holds your numbers."
        ),
    ],
)
