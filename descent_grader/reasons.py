"""Reasons for a grading failure, a notebook repair or a manual review.

A reason is stored as a code with parameters, and translated when it is displayed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from course_lib.language import N_, _

MESSAGES = {
    # A file that cannot be graded.
    "file-empty": N_("{file} is empty."),
    "file-not-utf8": N_("{file} is not UTF-8 text: it is damaged, or not a notebook."),
    "file-truncated": N_("{file} is cut short or damaged."),
    "file-not-notebook": N_("{file} is not a notebook."),
    "file-unknown-format": N_("{file} is not a notebook in a current format."),
    "file-is-link": N_("{file} is a link, and links are never followed."),
    "file-not-regular": N_("{file} is not an ordinary file."),
    "file-unreadable": N_("{file} could not be opened ({error})."),
    "too-many-cells": N_("{file} has more than {limit} cells."),
    "too-many-checks": N_("{file} calls check too many times."),
    "notebook-too-large": N_("{file} is larger than the limit of {limit} MB."),
    "notebooks-too-large": N_("{file} is past the limit of {limit} MB for all notebooks together."),
    "files-too-large": N_("{file} is past the limit of {limit} MB for other files."),
    "too-many-files": N_("{file} and later files are past the limit of {limit} files."),
    "other-lesson": N_("{file} is another lesson, {lesson}."),
    "unrelated-notebook": N_("{file} holds nothing of this lesson."),
    "no-notebook": N_("No notebook was handed in."),
    "only-other-files": N_("No notebook was handed in, only {files}."),
    "internal-error": N_("The grader failed on this submission: {error}"),
    # Repairs.
    "renamed": N_("The notebook is named {file}."),
    "metadata-lost": N_(
        "The cells had lost their ids and metadata; they were found by their text."
    ),
    "cell-duplicated": N_("The cell {cell} is there {count} times."),
    "setup-missing": N_("The set-up cell was missing; the course's was used."),
    "converted-to-code": N_("An answer in a Markdown or raw cell was run as code."),
    "cells-joined": N_("A cell that was split inside a statement was joined again."),
    "answer-from-call": N_("The answer to {item} was taken from a call of check."),
    "test-cell-moved": N_("The test cell of {item} stood before its answer."),
    "test-cell-missing": N_("The test cell of {item} was missing; it was put back."),
    "answer-below-question": N_("The answer to {item} was found below its question."),
    # Review of a whole submission.
    "invalid-timestamp": N_("timestamp.txt does not hold a time."),
    "conflicting-copies": N_("{file} was graded, but {other_file} has other answers."),
    "typed-variant": N_("The answers fit the numbers of the id that was typed, {student_id}."),
    "default-variant": N_("The answers fit the default numbers, not the student's own."),
    # Review of one answer.
    "undecided": N_("The checker could not settle this answer."),
    "not-observed": N_("The answer could not be observed: {error}."),
    "not-run": N_("Earlier cells used up the time for the whole notebook."),
    "public-probes-only": N_("The answer is right on the public probes only."),
    "reads-declaration": N_(
        "The answer draws on the exercise's declaration, which holds the right one."
    ),
    "environment-error": N_("It may have worked for the student: {error}."),
    "kernel-feature": N_("It uses {feature}, which may have worked differently for the student."),
    "unreadable": N_("The checker could not read this answer."),
    "cpu-limit": N_("The code was stopped at the limit on CPU time. It may be right but slow."),
    "time-limit": N_("The code was stopped because it waited for too long."),
    "memory-limit": N_("The code was stopped at the limit on memory."),
    "crashed": N_("The code ended or crashed Python."),
    "self-check-disagrees": N_(
        "The check saved in the notebook gave this answer more credit than grading did."
    ),
    "unexplained-zero": N_("The student wrote an answer, but grading found none to check."),
    "invalid-test-score": N_("The test cell's value is not a score between 0 and its points."),
    "question-missing": N_("Neither its question nor its answer cell is in the notebook."),
    "text-elsewhere": N_("Its cell is blank, but the student wrote in other cells."),
    "answer-in-file": N_("Its cell is blank, but the answer may be in {files}."),
    "changed-after-marking": N_("The answer changed after it was marked."),
    "rescored-after-marking": N_("The automatic score or the points changed after it was marked."),
}
"""The message template, by code. Codes and parameter names are stored, so they never change."""


@dataclass(frozen=True)
class Reason:
    """`str(reason)` is plain text in the current language. Parameters are untrusted text."""

    code: str
    """A key of `MESSAGES`; "text" for the literal parameter `text`; "all" for `causes`."""
    parameters: tuple[tuple[str, str], ...] = ()
    causes: tuple[Reason, ...] = ()

    def with_parameters(self, **parameters: object) -> Self:
        merged = dict(self.parameters) | {name: str(value) for name, value in parameters.items()}
        return replace(self, parameters=tuple(sorted(merged.items())))

    def __str__(self) -> str:
        if self.code == "all":
            return format_reasons(self.causes)
        template = "{text}" if self.code == "text" else _(MESSAGES.get(self.code, self.code))
        return template.format_map(_Parameters(self.parameters))


class _Parameters(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return "?"


def create_reason(code: str, /, **parameters: object) -> Reason:
    if code != "text" and code not in MESSAGES:
        raise ValueError(f"unknown reason code {code!r}")
    return Reason(code).with_parameters(**parameters)


def combine_reasons(reasons: Iterable[Reason]) -> Reason:
    causes = tuple(reasons)
    return causes[0] if len(causes) == 1 else Reason("all", causes=causes)


def format_reasons(reasons: Iterable[Reason]) -> str:
    return " ".join(map(str, reasons))
