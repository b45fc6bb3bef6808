"""The minimiser of the constant model's loss."""

from fractions import Fraction
from statistics import median

from course_lib.checking import Exercise, Given, Number
from course_lib.checking.symbolic import Derivation, completed_square
from course_lib.language import N_
from descent_lessons.lesson01.exercises.residuals import compute_mean


def _format_sum_of_squares(g: Given) -> str:
    return "(" + " + ".join(f"(c {'-+'[y < 0]} {abs(y)})^2" for y in g.y) + ")/6"


def _format_expanded_loss(g: Given) -> str:
    return f"(3 c^2 - {2 * sum(g.y)} c + {sum(y * y for y in g.y)})/6"


def _format_completed_square(g: Given, constant: Fraction) -> str:
    return f"(c - {Fraction(sum(g.y), 3)})^2/2 + {constant}"


def _compute_loss_at_zero(g: Given) -> Fraction:
    return Fraction(sum(y * y for y in g.y), 6)


COMPLETE_SQUARE = Exercise(
    id="complete-square",
    title=N_("Complete the square"),
    points=3,
    statement=N_(r"""
        For your three targets $y=(y_1,y_2,y_3)$, the loss of the constant model is
        $J(c)=\bigl((c-y_1)^2+(c-y_2)^2+(c-y_3)^2\bigr)/6$. Bring it into the form
        $J^*+\tfrac12(c-c^*)^2$, with exact numbers for $J^*$ and $c^*$.
        """),
    variants=[{"y": y} for y in ((2, 3, 7), (1, 5, 9), (-1, 2, 5), (1, 4, 13), (-2, 6, 8))],
    parts=[
        Derivation(
            "square_steps",
            start=_format_sum_of_squares,
            goal=lambda g: _format_completed_square(
                g, _compute_loss_at_zero(g) - Fraction(sum(g.y), 3) ** 2 / 2
            ),
            assume=["J(c) = ((c - y_1)^2 + (c - y_2)^2 + (c - y_3)^2)/6", "m = 3"],
            milestones=lambda g: [_format_expanded_loss(g)],
            form=completed_square("c"),
            mistakes={
                "square-not-paid-for": lambda g: (
                    f"{_format_sum_of_squares(g)}\n= {_format_expanded_loss(g)}\n"
                    f"= {_format_completed_square(g, _compute_loss_at_zero(g))}"
                ),
                "square-of-sum": lambda g: f"{_format_sum_of_squares(g)}\n= (3 c - {sum(g.y)})^2/6",
            },
        )
    ],
    wording={
        "square-not-paid-for": N_(
            "Your square brings a constant term of its own with it. Have you taken that away again?"
        )
    },
    hints=[
        N_("Multiply out the three squares, and collect the powers of $c$."),
        N_("Take out the factor $1/2$, and use $c^2-2sc=(c-s)^2-s^2$."),
        N_(
            r"Collected, the loss is $(3c^2-2Sc+Q)/6$, where $S$ is the sum of your targets and "
            "$Q$ the sum of their squares."
        ),
    ],
)


def _compute_minimum_loss(g: Given) -> Fraction:
    return sum((compute_mean(g.y) - y) ** 2 for y in g.y) / Fraction(2 * len(g.y))


TWO_CENTRES = Exercise(
    id="two-centres",
    title=N_("Two kinds of best"),
    points=3,
    statement=N_(r"""
        Fit a constant $c$ to your five targets $y$. Find `c_squared`, the minimiser of the mean
        squared loss $J$; `least_loss`, the value of $J$ there; and `c_absolute`, the minimiser of
        the mean absolute error.
        """),
    variants=[
        {"y": y}
        for y in (
            (4, 1, 12, 3, 5),
            (2, 9, 1, 15, 3),
            (7, 2, -11, 8, 9),
            (5, 14, 1, 2, 3),
            (6, -10, 9, 7, 3),
        )
    ],
    parts=[
        Number(
            "c_squared", lambda g: compute_mean(g.y), {"criteria-swapped": lambda g: median(g.y)}
        ),
        Number(
            "least_loss",
            _compute_minimum_loss,
            {
                "loss-no-half": lambda g: 2 * _compute_minimum_loss(g),
                "missing-mean": lambda g: len(g.y) * _compute_minimum_loss(g),
                "square-of-sum": 0,
                "sum-not-divided": lambda g: 2 * len(g.y) * _compute_minimum_loss(g),
                "loss-at-median": lambda g: (
                    _compute_minimum_loss(g) + (median(g.y) - compute_mean(g.y)) ** 2 / 2
                ),
            },
        ),
        Number(
            "c_absolute",
            lambda g: median(g.y),
            {"criteria-swapped": lambda g: compute_mean(g.y), "median-unsorted": lambda g: g.y[2]},
        ),
    ],
    wording={
        "criteria-swapped": N_("This constant is the best one, but by the other criterion."),
        "missing-mean": N_("Your loss is five times too large. What does $J$ divide the sum by?"),
        "sum-not-divided": N_("This is the sum of the squares. What does $J$ divide it by?"),
        "loss-at-median": N_("This is $J$ at the median. Is that where $J$ is least?"),
        "median-unsorted": N_("That is the middle of the list as it stands. Is the list in order?"),
    },
    hints=[
        N_("One criterion balances the sizes of the residuals, the other only their signs."),
        N_("Find the mean and the median. For the least loss, put the right one into $J$."),
        N_(r"Sort the targets. With five of them, $J=(r_1^2+\dots+r_5^2)/10$."),
    ],
)
