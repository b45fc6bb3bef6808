"""Measure the accuracy of the formula checker, and its speed against SymPy.

python benchmarks/formulas.py [tuning] [held-out] [--show] [--cpu] [--no-sympy]
"""

import argparse
import json
import re
import statistics
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import sympy
from sympy.core.cache import clear_cache
from sympy.parsing import sympy_parser

from descent_grader import formulas

ANSWER_DIRECTORY = Path(__file__).with_name("formula_answers")
SPLITS = ["tuning", "held-out"]
TRANSFORMATIONS = (
    *sympy_parser.standard_transformations,
    sympy_parser.implicit_multiplication,
    sympy_parser.convert_xor,
)


def load_cases(splits: list[str]) -> Iterator[tuple[dict[str, Any], str, str]]:
    for split in splits:
        for line in (ANSWER_DIRECTORY / f"{split}.jsonl").read_text(encoding="utf-8").splitlines():
            question = json.loads(line)
            for label in ("right", "wrong"):
                for answer in question[label]:
                    yield question, label, answer


def clear_caches() -> None:
    """Empty every cache, so that each comparison starts cold."""
    for name, module in list(sys.modules.items()):
        if name.startswith("descent_grader.formulas."):
            for function in vars(module).values():
                if hasattr(function, "cache_clear"):
                    function.cache_clear()
    clear_cache()


def compare_with_sympy(answer: str, reference: str) -> bool | None:
    """Return None if SymPy cannot parse the pair. SymPy calls `eval`: pass only trusted text."""
    if re.search(r"[\\$=]", answer + reference):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            a, b = (
                sympy_parser.parse_expr(text, transformations=TRANSFORMATIONS)
                for text in (answer, reference)
            )
            return bool(sympy.simplify(a - b) == 0)
    except Exception:
        return None


def time_cold_call(
    clock: Callable[[], float], function: Callable[..., Any], *args: Any
) -> tuple[Any, float]:
    clear_caches()
    start = clock()
    return function(*args), 1000 * (clock() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs="*", default=SPLITS, metavar="SPLIT")
    parser.add_argument("--show", action="store_true", help="list the answers that were misjudged")
    parser.add_argument("--cpu", action="store_true", help="time by CPU, on a busy machine")
    parser.add_argument("--no-sympy", action="store_true")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    formulas.compare("x + x", "2x")
    compare_with_sympy("x + x", "2x")
    counts: dict[str, Counter[str]] = {"right": Counter(), "wrong": Counter()}
    all_times, descent_times, sympy_times = [], [], []
    for question, label, answer in load_cases(options.splits):
        arguments = (answer, question["reference"], question["assume"], question["unknown"])
        verdict, elapsed_ms = time_cold_call(clock, formulas.compare, *arguments)
        counts[label][verdict.status] += 1
        all_times.append(elapsed_ms)
        if options.show and verdict.status != label:
            print(f"{label} answer judged {verdict.status}: {arguments}\n    {verdict.message}")
        if not options.no_sympy:
            accepted, sympy_elapsed_ms = time_cold_call(
                clock, compare_with_sympy, answer, question["reference"]
            )
            if accepted is not None:
                descent_times.append(elapsed_ms)
                sympy_times.append(sympy_elapsed_ms)
    right, wrong = counts["right"], counts["wrong"]
    print(f"wrong accepted: {wrong['right']} of {wrong.total()}  {dict(wrong)}")
    acceptance_rate = right["right"] / right.total()
    print(
        f"right accepted: {right['right']} of {right.total()} "
        f"({acceptance_rate:.1%})  {dict(right)}"
    )
    print(
        f"cold comparison: median {statistics.median(all_times):.2f} ms, "
        f"worst {max(all_times):.0f} ms"
    )
    if sympy_times:
        descent_median, sympy_median = (
            statistics.median(descent_times),
            statistics.median(sympy_times),
        )
        print(
            f"on the {len(sympy_times)} pairs that SymPy reads: "
            f"median {descent_median:.2f} ms against "
            f"{sympy_median:.2f} ms, {sympy_median / descent_median:.1f} times faster"
        )
    return int(wrong["right"] > 0 or acceptance_rate < 0.99)


if __name__ == "__main__":
    sys.exit(main())
