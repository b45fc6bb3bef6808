"""Fuzzing inputs: random token sequences, valid expressions, and derivations."""

# ruff: noqa: SIM905
TOKENS = r"""x y L mu eta theta A H r g k m i j e I J t 0 1 2 3 0.5 1e-3 1e999 10
+ - * / ^ ** _ ( ) [ ] { }
| || , ; : = < <= > >= != <=> => in and or not ± ∞ ∅ ∪ ∩ R Z ' ! .T @ · ² ᵀ ₁ √ ∑ ∇ ∂ d ‖ ⌈ ⌉ ⟨ ⟩ ..
sqrt log exp sin max min abs ceil sum mean norm diag eye inv det span eig range len if else for
\frac \left \right \{ \} \\ \ \bar \text{ \begin{pmatrix} \end{pmatrix} \begin{cases} \end{cases} &
\sum_{i=1}^m \sqrt[ \binom \over $ # . ≈ 中 J( ∇J x_i A_ij theta[0] .sum() .shape[0] d/dx
E E[ Var lim -> ∫ dx ... ⪯ ≻ ∀ f( sigma( lambda_max( _+ argmin""".split()
LEAVES = (
    "x y L mu eta theta A H r g k m i e I J t 0 1 2 -1 1/2 1e30 x_i A_ij theta_1 ∞ R ∅ pi".split()
)
TEMPLATES = r"""§+§ §-§ §*§ §/§
(§)(§) (§)^(§) §@§ §·§ (§)^T (§)_i (§)_(§) |§| ||§|| -§ ±§ (§,§) [§,§) {§,§}
[[§,§],[§,§]] {§:§} §<§ §=§ §>=§ §!=§ §∈§ §∧§ §∨§ ¬§ §∪§ §=>§ sqrt(§) log(§) log(§,§) exp(§) sin(§)
max(§,§) max(§) ceil(§) round(§) sign(§) sum(§) ∑_i(§) ∑_{i=§}^{§}(§) ∏_i(§) max_i(§) mean(§) var(§)
diag(§) eye(§) inv(§) det(§) tr(§) solve(§,§) outer(§,§) dot(§,§) span(§) len(§) (§)! norm(§,§) J(§)
∇J(§) ∇(§) d/dx(§) ∂/∂theta(§) diff(§,§) §;§ §:§ §:§;§ (§..§) ⟨§,§⟩ (§)
E[§] E_i[§] Var(§) Cov(§,§) f(§) ∇f(§) ∇²f(§) sigma(§) (§)_+ §⪯§ §≻§ ||§||_2 lambda_max(§) eig(§)
§+…+§ §+§+… ∀x:§ ∀§:§""".split()


def generate_token_sequence(rng):
    return rng.choice(["", " "]).join(rng.choices(TOKENS, k=rng.randint(1, 9)))


def generate_expression(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES)
    first, *rest = rng.choice(TEMPLATES).split("§")
    return first + "".join(generate_expression(rng, depth - 1) + piece for piece in rest)


COSTLY_TERMS = """max(§,§) |§-§| exp(§)ln(1+§^2) (§+§)^5 sqrt(§^2+1) sin(§) floor(§)
sum_i(x_i§-y_i)^2 det([[§,1],[§,2]])""".split()


def generate_derivation(rng):
    """Return a chain whose steps add a square, pad with zero, or change the value."""

    def generate_term():
        first, *rest = rng.choice(COSTLY_TERMS).split("§")
        return first + "".join(f"({rng.choice(['mu', 'L', 'eta', '2'])}){piece}" for piece in rest)

    lines = [value := generate_term()]
    for _ in range(rng.randint(1, 3)):
        term = generate_term()
        sign, suffix = rng.choice([("<=", f"({term})^2"), ("=", f"0 ({term})"), ("=", term)])
        value = f"{value} + {suffix}"
        lines.append(f"{sign} {value}")
    return "\n".join(lines)


ARRAYS = ["A in R^(m x p)", "x, y, r in R^m", "theta, g in R^p", "H in R^(p x p)"]
QUESTIONS = [
    ("(L - mu)/(L + mu)", ["0 < mu <= L"], None),
    ("0 < eta < 2/L", ["L > 0"], "eta"),
    ("k >= 459", ["k in Z"], None),
    ("{-1, 0, 1}", [], None),
    ("(x, y)", [], None),
    ("q = 2x", [], None),
    ("{(t, 1 - t, 4/3)}", [], "(a, b, c)"),
    ("A^T r/m", [*ARRAYS, "J(theta) = ||A theta - y||^2"], None),
    ("J(theta)", ["J: R^p -> R", "theta in R^p", "g = ∇J(theta)", "J(theta) >= 0"], None),
    ("E[f(g)]", ["f convex", "f L-smooth", "g random", "g, theta in R^p"], None),
]
