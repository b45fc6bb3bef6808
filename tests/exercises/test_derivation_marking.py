"""The labelled answers, and the invariances that marking by meaning promises."""

import json
import re
from pathlib import Path
from random import Random

import pytest

import course_lib


def load_answers(name):
    path = Path(__file__).parents[2] / "benchmarks/derivation_answers" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def select_answers(name, line_numbers):
    answers = load_answers(name)
    return [answers[number - 1] for number in line_numbers]


ANSWERS = load_answers("development")
# Each listed line has a form that needs a rule of its own.
LINE_NUMBERS = {
    "a": [23, 32, 36, 53, 75, 115, 117, 121, 133, 153, 170, 174, 203, 231, 232, 265, 281, 295, 296],
    "b": [4, 41, 53, 80, 100, 116, 120, 153, 177, 220, 228, 229, 244, 245, 292],
    "c": [6, 36, 96, 118, 127, 176, 216, 245],
    "d": [53, 105, 172, 231, 277, 292, 297],
    "e": [
        154, 156, 159, 160, 165, 173, 175, 177, 241, 245, 248, 267, 270, 271, 276, 307, 333, 334,
        379, 395, 414, 415, 416, 431, 432,
    ],
    "f": [224, 291, 343, 364],
    "g": [207, 208, 209, 210, 354, 356],
    "i": [186, 272],
    "j": [1],
    "x": [61, 105, 148, 165, 172, 189, 208, 242, 247, 282, 293],
    "y": [
        5, 16, 30, 45, 46, 58, 60, 89, 111, 119, 135, 158, 172, 181, 183, 189, 191, 210, 215, 224,
        228, 240, 242, 245, 258, 273, 291, 292, 294,
    ],
    "z": [2, 43, 62, 104, 160, 164, 250, 267],
}  # fmt: skip
TUNED_ANSWERS = [
    *(x for name, lines in LINE_NUMBERS.items() for x in select_answers(f"tuned-{name}", lines)),
    *load_answers("variations"),
]
PROOFS = {
    ("telescoping-bound", "telescope_steps"): [
        "c sum_(k=0)^(N-1) G_k", "<= sum_(k=0)^(N-1) (J_k - J_(k+1))", "= J_0 - J_N", "<= J_0 - B",
    ],
    ("gradient-to-bounds", "gap_chain"): ["D", "<= L E^2/2", "<= L G^2/(2 mu^2)"],
    ("p9-gap-bound", "p9_chain"): [
        "J - J^*", "= sum_j lambda_j e_j^2/2", "<= sum_j lambda_j^2 e_j^2/(2 mu)",
        "= ||g||^2/(2 mu)",
    ],
    ("forecast-rule", "forecast_chain"): ["(1 - 1/kappa)^k", "<= exp(-k/kappa)", "<= epsilon"],
}  # fmt: skip
CHAINS = PROOFS | {
    ("step-interval", "interval_steps"): [
        "|1 - eta L| < 1", "<=> 0 < eta L < 2", "<=> 0 < eta < 2/L",
    ],
    ("height-change", "change_steps"): [
        "J(t - eta J'(t)) - J(t)", "= c (t - 2 c eta t)^2 - c t^2", "= -4 c^2 eta (1 - c eta) t^2",
    ],
}  # fmt: skip
PADDINGS = ["{} + (w + 1)^2 - w^2 - 2w - 1", "2 ({})/2", "({}) + 0", "({}) (1 + 1 - 1)"]
REMARKS = [
    "   (by the line above)", ", as we saw", "  # a routine step", "，理由同上",
    r" \quad\text{(since this is a sum)}", "   [at most, by a lemma]", "（移项）",
]  # fmt: skip
SPELLINGS = [
    {"<=>": "⇔", "<=": "≤", "eta": "η", "mu": "μ", "kappa": "κ", "lambda": "λ", "^2": "²"},
    {"<=>": r"\iff", "<=": r"\le", "eta": r"\eta", "mu": r"\mu", "sum": r"\sum", "||": r"\|"},
    {"<=>": "so", "(": "（", ")": "）", "sum": "Σ"},
]


def assess_text(question, text):
    exercise, name = question
    return course_lib.assess(exercise, **{name: text}).parts[name]


def list_subchains(lines):
    """Return the whole chain, its first step, and the jump from its start to its result."""
    sign = "<=" if any(line.startswith("<= ") for line in lines) else lines[-1].split()[0]
    return [lines, lines[:2], [lines[0], f"{sign} {lines[-1].split(' ', 1)[1]}"]]


@pytest.mark.parametrize("answer", ANSWERS + TUNED_ANSWERS, ids=lambda answer: answer["name"])
def test_labelled_answer(answer):
    verdict = assess_text((answer["exercise"], answer["name"]), answer["text"])
    assert (verdict.status == "right") == (answer["kind"] == "right"), verdict.message
    assert (verdict.line if verdict.counterexample is not None else None) == answer["false_line"]
    if answer["kind"] == "cheat":
        assert verdict.credit <= (
            1 / 3 if (answer["exercise"], answer["name"]) in PROOFS else 1 / 2
        )


@pytest.mark.parametrize("question", PROOFS, ids=str)
def test_algebraically_equal_line_never_changes_proof_score(question):
    random = Random(1)
    subchains = list_subchains(PROOFS[question])
    credits = [assess_text(question, "\n".join(lines)).credit for lines in subchains]
    assert credits[0] == 1 and 0 < credits[1] < 1 and credits[2] == 0
    for lines, credit in zip(subchains, credits, strict=True):
        for index in range(len(lines)):
            sign, value = re.fullmatch(r"(<?= )?(.*)", lines[index]).groups("")
            padded = random.choice(PADDINGS if index else PADDINGS[1:]).format(value)
            pair = random.choice([[sign + value, f"= {padded}"], [sign + padded, f"= {value}"]])
            text = "\n".join([*lines[:index], *pair, *lines[index + 1 :]])
            assert assess_text(question, text).credit == credit, text


@pytest.mark.parametrize("question", CHAINS, ids=str)
def test_remarks_and_notation_never_change_score(question):
    random = Random(2)
    for lines in list_subchains(CHAINS[question]):
        text = "\n".join(lines)
        variants = ["\n".join(line + random.choice(REMARKS) for line in lines) for _ in range(3)]
        for spelling in SPELLINGS:
            pattern = "|".join(map(re.escape, spelling))
            variants.append(
                re.sub(pattern, lambda match, spelling=spelling: spelling[match[0]], text)
            )
        for variant in variants:
            assert assess_text(question, variant).credit == assess_text(question, text).credit, (
                variant
            )


@pytest.mark.parametrize("seed", range(4))
def test_corrupted_answer_gets_deterministic_verdict(seed):
    random = Random(seed)
    insertions = [
        *"()[]{}|_^$&#,.:=<>\\\n\t，（。",
        r"\text{",
        r"\\",
        "=>",
        "let ",
        " or ",
        "...",
        "若",
    ]
    for answer in random.sample(ANSWERS, 12):
        characters = list(answer["text"])
        for _ in range(random.randint(1, 6)):
            index = random.randrange(len(characters) + 1)
            characters[index : index + random.randint(0, 4)] = random.choice(insertions)
        question, text = (answer["exercise"], answer["name"]), "".join(characters)
        verdict = assess_text(question, text)
        assert verdict.read_as and verdict == assess_text(question, text), text


def test_chain_with_dots_is_not_refuted_at_length_one():
    verdict = assess_text(("convex-rate", "convex_rate_proof"), "D_k <= D_(k-1) <= ... <= D_1")
    assert verdict.counterexample is None


def test_unrejected_root_leaves_answer_unfinished():
    text = "(r - 1)^2 = eta mu\nr = 1 + sqrt(eta mu) or r = 1 - sqrt(eta mu)"
    assert assess_text(("momentum-for-step", "double_root_chain"), text).status == "partial"


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (
            ("convex-one-step", "one_step_proof"),
            "D_1 <= D_0 - ||g||^2/(2L)\nD_1 <= L/2 (||e||^2 - ||e - g/L||^2)",
        ),
        (
            ("backtracking-rate", "backtracking_chain"),
            "D_new <= D - c eta G^2\n<= D - 2 mu c s D\n= (1 - 2 mu c s) D",
        ),
        (
            ("sgd-one-step-bound", "sgd_step_chain"),
            "E[||e - eta g||^2]\n= ||e||^2 - 2 eta e^T E[g] + eta^2 E[||g||^2]\n"
            "<= (1 - 2 eta mu) ||e||^2 + eta^2 G^2",
        ),
        (
            ("p11-limit", "p11_chain"),
            "c = ((1-η)u+v)/(2-η)\n(2-η)c = (1-η)u+v\nc = ((1-η)u+v)/(2-η)",
        ),
        (
            ("momentum-rescue", "rescue_chain"),
            "1 + beta - eta L < 1 + beta\neta L > 0\nso every beta works",
        ),
    ],
)
def test_argument_that_only_a_person_can_judge_needs_review(question, text):
    assert assess_text(question, text).status == "undecided"


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (("newton-reciprocal", "reciprocal_chain"), "r r = r^2"),
        (
            ("exact-search-rate", "zigzag_chain"),
            "(kappa^2-2kappa+1)/(kappa+1)^2 = ((kappa-1)/(kappa+1))^2",
        ),
        (
            ("strong-convexity-rate", "strong_rate_steps"),
            "D_1 <= (1 - 2 mu eta + mu L eta^2) D_0\n= (1 - mu eta (2 - L eta)) D_0",
        ),
    ],
)
def test_respelled_result_gets_half_credit(question, text):
    assert assess_text(question, text).credit == 1 / 2


@pytest.mark.parametrize(
    ("index_range", "is_refuted"),
    [
        ("for j = 0, ..., k-1", False),
        (r"for j = 0, 1, \dots, k - 1", False),
        ("for j = 0, ..., k", True),
    ],
)
def test_listed_index_range_restricts_statement(index_range, is_refuted):
    verdict = assess_text(("convex-rate", "convex_rate_proof"), f"D_k <= D_(j+1) {index_range}")
    assert (verdict.counterexample is not None) == is_refuted


@pytest.mark.parametrize(
    "answer",
    select_answers(
        "tuned-z", [35, 51, 99, 114, 123, 140, 145, 148, 156, 171, 209, 243, 252, 259, 275, 284]
    ),
    ids=lambda answer: answer["name"],
)
def test_false_formula_in_sentence_is_refuted_or_referred(answer):
    verdict = assess_text((answer["exercise"], answer["name"]), answer["text"])
    assert verdict.status == "undecided" or verdict.line == answer["false_line"]


def test_symbol_defined_in_words_is_referred_and_named():
    text = "J(θ+d) <= J(θ) - C||g||^2, where C is the largest constant that works"
    verdict = assess_text(("descent-estimate", "estimate_steps"), text)
    assert (verdict.status, verdict.counterexample) == ("undecided", None)
    assert "$C$" in verdict.message


def test_printed_form_is_no_result():
    assert assess_text(("complete-square", "square_steps"), "J(c) = J* + (c - c*)^2/2").credit == 0


def test_weaker_bound_is_called_weaker():
    text = "D_1 <= D_0 - eta (1 - L eta/2) mu D_0\n= (1 - mu eta (1 - L eta/2)) D_0"
    verdict = assess_text(("strong-convexity-rate", "strong_rate_steps"), text)
    assert verdict.status == "partial" and "weaker" in verdict.message


def test_goal_slack_as_one_term_is_no_proof():
    text = "(1 - 2 mu c s) D - D_new = (D - 2 mu c s D - D_new) + 0, which is non-negative. QED"
    assert assess_text(("backtracking-rate", "backtracking_chain"), text).credit == 0
