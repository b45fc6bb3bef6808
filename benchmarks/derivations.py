"""Measure the marking of labelled derivations against its targets.

Each line of a JSONL file has the keys "exercise", "name", "lang", "kind" ("right", "slip",
"unfinished" or "cheat"), "text", "credit" (the label, from 0 to 1) and "false_line" (the first
false line, or null). Answers are judged as handed in, on the exercise's default numbers.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from descent_grader.catalog import load_catalog
from descent_grader.formulas.derivation.interpretations import verify_text
from descent_grader.formulas.derivation.steps import StepStatus
from descent_grader.questions.derivation import Derivation, build_part_spec
from descent_grader.questions.variants import Given
from descent_grader.verdict import Verdict

TUNED_SETS = sorted(Path(__file__).with_name("derivation_answers").glob("*.jsonl"))
type Parts = dict[tuple[str, str], tuple[Derivation, Given]]


@dataclass(frozen=True)
class Result:
    answer: dict[str, Any]
    verdict: Verdict
    seconds: float
    is_printed: bool
    """Whether the question prints its result."""

    @property
    def is_referred(self) -> bool:
        return self.verdict.status == "undecided"

    @property
    def is_refuted(self) -> bool:
        return self.verdict.counterexample is not None


@dataclass(frozen=True)
class Measure:
    title: str
    target: str
    applies: Callable[[Result], object]
    is_miss: Callable[[Result], bool]
    counts_misses: bool = True


MEASURES = [
    Measure(
        "Right derivations with full marks",
        "98%",
        lambda r: r.answer["kind"] == "right",
        lambda r: r.verdict.credit < 1,
        counts_misses=False,
    ),
    Measure(
        "Right derivations at 0, and not sent to a person",
        "none",
        lambda r: r.answer["kind"] == "right",
        lambda r: not r.verdict.credit and not r.is_referred,
    ),
    Measure(
        "A false step accepted",
        "none",
        lambda r: r.answer["false_line"],
        lambda r: not r.is_refuted and not r.is_referred,
    ),
    Measure(
        "A false step with full marks",
        "none",
        lambda r: r.answer["false_line"],
        lambda r: r.verdict.credit == 1,
    ),
    Measure(
        "A true step called false",
        "none",
        lambda r: True,
        lambda r: r.is_refuted and (r.verdict.line or 0) < (r.answer["false_line"] or 1000),
    ),
    Measure(
        "A printed result in disguise earns over a third",
        "none",
        lambda r: r.answer["kind"] == "cheat" and r.is_printed,
        lambda r: r.verdict.credit > 1 / 3 + 1e-9,
    ),
    Measure(
        "Partial marks within 0.25 of the label",
        "85%",
        lambda r: r.answer["kind"] != "right" and not r.is_referred,
        lambda r: abs(r.verdict.credit - r.answer["credit"]) > 0.25 + 1e-9,
        counts_misses=False,
    ),
    Measure(
        "First false line named",
        "",
        lambda r: r.answer["false_line"],
        lambda r: r.verdict.line != r.answer["false_line"],
        counts_misses=False,
    ),
    Measure("Sent to a person", "", lambda r: True, lambda r: r.is_referred),
]


def load_parts() -> Parts:
    catalog = load_catalog()
    return {
        (exercise.id, part.name): (part, exercise.select_variant())
        for lesson in catalog.lesson_packages
        for exercise in catalog.get_exercises(lesson).values()
        for part in exercise.parts
        if isinstance(part, Derivation)
    }


def judge_answer(answer: dict[str, Any], parts: Parts) -> Result:
    part, given = parts[answer["exercise"], answer["name"]]
    start = time.process_time()
    verdict = part.decide_verdict({part.name: {"value": answer["text"]}}, given, secret=1)
    return Result(answer, verdict, time.process_time() - start, bool(part.premises or part.via))


def count_proved_steps(parts: Parts) -> tuple[int, int]:
    """Return the number of proved steps, and of all steps, in the reference derivations."""
    steps = [
        step
        for part, given in parts.values()
        for step in verify_text(
            str(part.get_reference_answer(given)[part.name]), build_part_spec(part, given)
        ).get_steps(StepStatus.TRUE)
        if step.given.node != step.claimed.node
    ]
    return sum(step.judgement.is_proved for step in steps), len(steps)


def format_share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})" if total else "no answers"


def print_report(results: Sequence[Result], proved_counts: tuple[int, int], verbose: bool) -> None:
    print("| What | Target | Measured |\n| --- | --- | --- |")
    misses: dict[int, list[str]] = {}
    for measure in MEASURES:
        indices = [index for index, result in enumerate(results) if measure.applies(result)]
        missed = [index for index in indices if measure.is_miss(results[index])]
        count = len(missed) if measure.counts_misses else len(indices) - len(missed)
        print(f"| {measure.title} | {measure.target} | {format_share(count, len(indices))} |")
        for index in missed:
            misses.setdefault(index, []).append(measure.title)
    seconds = [result.seconds for result in results]
    timing = f"median {statistics.median(seconds) * 1000:.0f} ms, worst {max(seconds):.2f} s"
    print(f"| A derivation's check, CPU time | median 50 ms, worst 1 s | {timing} |")
    print(f"| Steps proved in the worked derivations | 90% | {format_share(*proved_counts)} |")
    for index, titles in sorted(misses.items()) if verbose else ():
        answer, verdict = results[index].answer, results[index].verdict
        print(f"\n## {index + 1}. {answer['name']}, {answer['kind']}: {'; '.join(titles)}")
        print(answer["text"].strip())
        print(f"-- label {answer['credit']}, line {answer['false_line']}")
        print(f"-- {verdict.status} {verdict.credit:.2f}, line {verdict.line}: {verdict.message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=TUNED_SETS)
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    lines = [line for path in arguments.files for line in path.read_text("utf-8").split("\n")]
    parts = load_parts()
    # This also loads the prover, as a student's first check does.
    proved_counts = count_proved_steps(parts)
    results = [judge_answer(json.loads(line), parts) for line in lines if line.strip()]
    print_report(results, proved_counts, arguments.verbose)


if __name__ == "__main__":
    main()
