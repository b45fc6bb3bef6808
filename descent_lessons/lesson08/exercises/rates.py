"""The convergence rates for convex and strongly convex losses."""

from course_lib.checking import Exercise, Given
from course_lib.checking.symbolic import Derivation, Rate, only
from course_lib.language import N_
from descent_lessons.lesson08.penguin_data import measure_gaps

PLOTTED_STEPS = 40
PLOTTED_LAMBDA = 0.1
PLOTTED_MULTIPLE = 0.5
"""The step size of the strongly convex run, in units of 1/L."""

CONVEX_ONE_STEP = Exercise(
    id="convex-one-step",
    title=N_("One update pays for its gap"),
    points=3,
    statement=N_(r"""
    Let $e=\theta-\theta^*$ be the error at some point, $g$ the gradient there, and $D_0$ the
    gap. An update with $\eta=1/L$ leads to the error $e-g/L$ and the gap $D_1$. You may use
    $L>0$, the descent estimate $D_1\le D_0-\|g\|^2/(2L)$, and convexity,
    $D_0\le g^\mathsf{T}e$. Applying one of them at a time, show that

    $$D_1\le\frac L2\left(\|e\|^2-\|e-g/L\|^2\right).$$
    """),
    parts=[
        Derivation(
            "one_step_proof",
            start="D_1",
            goal="<= L/2 (||e||^2 - ||e - g/L||^2)",
            assume=["e, g in R^p", "L > 0", "eta = 1/L"],
            premises=["D_1 <= D_0 - ||g||^2/(2L)", "D_0 <= g^T e"],
            milestones=["<= D_0 - ||g||^2/(2L)", "<= g^T e - ||g||^2/(2L)"],
            mistakes={
                "cross-term-halved": "D_1\n<= D_0 - ||g||^2/(2L)\n<= g^T e - ||g||^2/(2L)\n"
                "= L/2 (g^T e/L - ||g||^2/L^2)",
                "decrease-doubled": "D_1\n<= D_0 - ||g||^2/L",
            },
        )
    ],
    wording={
        "cross-term-halved": N_(
            "Multiply the bracket out again. What is the middle term of "
            r"$\|e-g/L\|^2$?"
        ),
        "decrease-doubled": N_(
            "That is the decrease that the tangent predicts. How much of it does "
            "the descent estimate guarantee?"
        ),
    },
    hints=[
        N_("Two steps are inequalities, one for each given fact. The rest is an identity."),
        N_("Eliminate $D_0$. Then expand the right-hand side of the claim, and compare."),
        N_(r"$\|e-g/L\|^2=\|e\|^2-2g^\mathsf{T}e/L+\|g\|^2/L^2$."),
    ],
)


def _get_convex_run_values(g: Given) -> dict[str, object]:
    _gaps, L, squared_errors = measure_gaps(0, PLOTTED_STEPS)
    # The bound needs only S_0, but a list of one entry is parsed as a scalar.
    return {"L": L, "S": squared_errors[:2]}


CONVEX_RATE = Exercise(
    id="convex-rate",
    title=N_("The rate on a convex loss"),
    points=3,
    statement=N_(r"""
    Write $D_j$ for the gap and $S_j=\|\theta_j-\theta^*\|^2\ge0$ for the squared error after
    $j$ updates. You may use $L>0$ and, for every $j$, the last exercise's
    $D_{j+1}\le\frac L2(S_j-S_{j+1})$, and that the gap never rises, $D_{j+1}\le D_j$. Applying
    one fact at a time, show that for any $k\ge1$,

    $$D_k\le\frac{LS_0}{2k}.$$

    The check draws your bound over the measured gaps of the Adélie and Chinstrap run.
    """),
    parts=[
        Derivation(
            "convex_rate_proof",
            start="D_k",
            goal="<= L S_0/(2k)",
            # An induction on k refers to one more iterate. For k = 1 the claim is immediate, and
            # the chain D_k <= D_(k-1) <= ... <= D_1 would read as D_0 <= D_1.
            assume=["D, S in R^(0..k+1)", "k >= 2", "L > 0", "S_j >= 0"],
            premises=["D_(j+1) <= L/2 (S_j - S_(j+1))", "D_(j+1) <= D_j"],
            notation={"||theta_# - theta^*||^2": "S_#", "||e_#||^2": "S_#"},
            milestones=[
                "<= 1/k sum_(j=0)^(k-1) D_(j+1)",
                "<= L/(2k) sum_(j=0)^(k-1) (S_j - S_(j+1))",
                "L (S_0 - S_k)/(2k)",
            ],
            mistakes={
                "telescope-short": "D_k\n<= 1/k sum_(j=0)^(k-1) D_(j+1)\n"
                "<= L/(2k) sum_(j=0)^(k-1) (S_j - S_(j+1))\n= L (S_0 - S_(k-1))/(2k)",
                "telescope-short/undivided": "k D_k <= sum_(j=0)^(k-1) D_(j+1)\n"
                "<= L/2 sum_(j=0)^(k-1) (S_j - S_(j+1))\n= L/2 (S_0 - S_(k-1))",
            },
            rate=Rate(
                lambda g: measure_gaps(0, PLOTTED_STEPS)[0], N_("gap"), at=_get_convex_run_values
            ),
        )
    ],
    wording={
        "telescope-short": N_(
            "Write out the last term of the sum. Which $S$ is left after the cancellation?"
        ),
    },
    hints=[
        N_("As in lesson 03, add up the inequalities of the first $k$ updates."),
        N_("The right-hand sides telescope. On the left, which of the $k$ gaps is the least?"),
        N_("Begin with `k D_k <= sum_(j=0)^(k-1) D_(j+1)`."),
    ],
)


def _get_strongly_convex_run_values(g: Given) -> dict[str, object]:
    L = measure_gaps(PLOTTED_LAMBDA, PLOTTED_STEPS, PLOTTED_MULTIPLE)[1]
    return {"L": L, "mu": PLOTTED_LAMBDA, "eta": PLOTTED_MULTIPLE / L, "D_0": 1}


_DESCENT_ESTIMATE = "D_0 - eta (1 - L eta/2) G^2"

STRONG_CONVEXITY_RATE = Exercise(
    id="strong-convexity-rate",
    title=N_("The factor for any safe step"),
    points=3,
    statement=N_(r"""
    Let $0<\mu\le L$ and $0<\eta<2/L$. Write $D_0$ and $D_1$ for the gap before and after an
    update, and $G$ for the gradient norm before it. From the descent estimate
    $D_1\le D_0-\eta(1-L\eta/2)G^2$ and the bound $D_0\le G^2/(2\mu)$, derive an estimate of the
    form

    $$D_1\le(\,\cdots)\,D_0 ,$$

    where the bracket holds only $\eta$, $\mu$ and $L$, and is as small as these two facts
    allow. The check draws the powers of your factor over the gaps of a penalised penguin run,
    with $\mu=0.1$ and $\eta=0.5/L$.
    """),
    parts=[
        Derivation(
            "strong_rate_steps",
            start="D_1",
            goal="<= (1 - mu eta (2 - L eta)) D_0",
            assume=[
                "0 < mu <= L",
                "0 < eta < 2/L",
                "G >= 0",
                "0 <= D_0 <= G^2/(2 mu)",
                f"D_1 <= {_DESCENT_ESTIMATE}",
            ],
            notation={"||∇J||": "G", "||∇J(theta)||": "G", "||g||": "G"},
            form=only("eta", "mu", "L", "D_0"),
            milestones=[f"<= {_DESCENT_ESTIMATE}", "<= D_0 - eta (1 - L eta/2) 2 mu D_0"],
            mistakes={
                "mu-divided": f"D_1\n<= {_DESCENT_ESTIMATE}\n<= D_0 - eta (1 - L eta/2) D_0/(2 mu)",
                "greatest-curvature-used": f"D_1\n<= {_DESCENT_ESTIMATE}\n"
                "<= D_0 - eta (1 - L eta/2) 2 L D_0",
                "step-size-fixed": "D_1\n<= D_0 - G^2/(2L)",
                "quadratic-factor-assumed": "D_1\n<= (1 - eta mu)^2 D_0",
            },
            rate=Rate(
                lambda g: measure_gaps(PLOTTED_LAMBDA, PLOTTED_STEPS, PLOTTED_MULTIPLE)[0],
                N_("gap"),
                at=_get_strongly_convex_run_values,
            ),
        )
    ],
    wording={
        "mu-divided": N_(r"Solve $D_0\le G^2/(2\mu)$ for $G^2$ first. Where does $2\mu$ go?"),
        "greatest-curvature-used": N_(
            "Which curvature keeps the gradient from being small: the least or the greatest?"
        ),
        "step-size-fixed": N_(
            r"That is the descent estimate for $\eta=1/L$. Start from the one for a general "
            r"$\eta$."
        ),
        "quadratic-factor-assumed": N_(
            "That is lesson 04's factor for a quadratic and a short step. Use only "
            "the two facts given here."
        ),
    },
    hints=[
        N_(r"Follow the proof of the theorem, and keep $\eta$ as a letter."),
        N_("$G^2$ has a negative coefficient, so you need a lower bound on it."),
        N_(r"The second fact says that $G^2\ge2\mu D_0$."),
    ],
)
