"""Group the submissions that need manual review by reason."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from course_lib.language import N_, _
from descent_grader.gradebook.grade_status import GradeStatus
from descent_grader.gradebook.review import list_review_items
from descent_grader.reports.assignment_results import AssignmentResults
from descent_grader.reports.templating import format_duration, format_points
from descent_grader.result_store import GradingResult

HEADINGS = {
    "failed": N_("Could not be graded"),
    "ungraded": N_("Handed in, but not graded yet"),
    "held": N_("Held for a decision"),
    "flagged": N_("Flagged"),
    "undecided": N_("The checker could not decide"),
    "changed": N_("Back for review"),
    "unmarked": N_("Not marked yet"),
    "backdated": N_("Worth a look"),
    "repaired": N_("Mended before grading"),
    "late": N_("Late"),
    "absent": N_("Not handed in"),
}
DECISION_REQUIRED_KINDS = ("failed", "ungraded", "held", "flagged", "undecided", "changed")


@dataclass(frozen=True)
class ReviewReason:
    kind: str
    student: str
    reason: str = ""
    """The key by which students are grouped."""
    note: str = ""
    """A detail specific to `student`."""


@dataclass(frozen=True)
class ReviewQueue:
    kind: str
    reasons: Mapping[str, list[ReviewReason]]

    @property
    def heading(self) -> str:
        return _(HEADINGS[self.kind])

    @property
    def students(self) -> set[str]:
        return {
            review_reason.student
            for review_reasons in self.reasons.values()
            for review_reason in review_reasons
        }


def build_review_queues(
    assignment: AssignmentResults, results: Mapping[str, GradingResult]
) -> list[ReviewQueue]:
    """Return the non-empty queues in the order of `HEADINGS`, which is by urgency."""
    reasons_by_kind: dict[str, defaultdict[str, list[ReviewReason]]] = {
        heading_kind: defaultdict(list) for heading_kind in HEADINGS
    }
    for review_reason in _iterate_review_reasons(assignment, results):
        reasons_by_kind[review_reason.kind][review_reason.reason].append(review_reason)
    return [
        ReviewQueue(kind, dict(sorted(reasons.items(), key=lambda pair: -len(pair[1]))))
        for kind, reasons in reasons_by_kind.items()
        if reasons
    ]


def _iterate_review_reasons(
    assignment: AssignmentResults, results: Mapping[str, GradingResult]
) -> Iterator[ReviewReason]:
    for student in sorted(assignment.statuses.keys() | assignment.student_names.keys()):
        status, result = assignment.statuses.get(student), results.get(student)
        if status is None:
            yield ReviewReason("absent", student)
            continue
        for item in list_review_items(status, result):
            exercise = assignment.exercises.get(item.cell.removesuffix("-answer"))
            title = _(exercise.title) if exercise else item.cell
            yield ReviewReason(item.kind, student, ": ".join(filter(None, [title, item.reason])))
        if result and not status.is_stale:
            yield from _iterate_notices(result, status)


def _iterate_notices(result: GradingResult, status: GradeStatus) -> Iterator[ReviewReason]:
    """Yield what is worth knowing about a submission, but does not hold its grade."""
    student, submission = result.student, status.submission
    if status.backdated:
        reason = _("It may be backdated: its files changed after the deadline.")
        yield ReviewReason("backdated", student, reason, f"{status.backdated:%Y-%m-%d %H:%M} UTC")
    yield from (ReviewReason("repaired", student, str(repair)) for repair in result.repairs)
    if submission.lateness:
        penalty = f", −{format_points(submission.penalty)}" if submission.penalty else ""
        yield ReviewReason("late", student, note=format_duration(submission.lateness) + penalty)
    elif status.late_on_canvas:
        yield ReviewReason("late", student, note="Canvas")
