"""The reasons for `GradeStatus.holds`, for the marking page, reports and summaries.

The gradebook decides what is open (`needs_manual_grade` and `flagged`), so a save in Formgrader
settles it too. The stored result only supplies the reasons.
"""

from dataclasses import dataclass
from typing import Literal

from course_lib.language import _
from descent_grader.gradebook.grade_status import GradeStatus
from descent_grader.gradebook.queries import CellScore
from descent_grader.reasons import format_reasons
from descent_grader.result_store import GradingResult, ItemScore

type ReviewKind = Literal[
    "ungraded", "failed", "held", "flagged", "undecided", "changed", "unmarked"
]


@dataclass(frozen=True)
class ReviewItem:
    kind: ReviewKind
    reason: str = ""
    """Plain text in the current language; empty for a regular written answer."""
    cell: str = ""
    """The key in `SubmissionScores.scores`; empty if the item concerns the whole submission."""


def list_review_items(status: GradeStatus, result: GradingResult | None) -> list[ReviewItem]:
    """Return each of `status.holds` with its reasons. A failure stands for all open cells."""
    items, cell_items = [], []
    for cause, cell in status.holds:
        match cause:
            case "ungraded":
                reason = _("Changed since it was graded.") if status.is_stale else ""
                items.append(ReviewItem("ungraded", reason))
            case "flag" if result and result.needs_person:
                items += [ReviewItem("held", str(each)) for each in result.needs_person]
            case "flag":
                items.append(ReviewItem("flagged", _("Flagged in Formgrader.")))
            case "time":
                reason = _("It may be late. Give its time with `descent attempts --time`.")
                items.append(ReviewItem("held", reason))
            case "cell":
                score = status.submission.scores[cell]
                cell_items.append(create_cell_review_item(cell, score, result))
    if result and result.failure and cell_items:
        return [ReviewItem("failed", str(result.failure)), *items]
    return items + cell_items


def create_cell_review_item(
    cell: str, score: CellScore, result: GradingResult | None
) -> ReviewItem:
    """Return the item of a cell whose `score` is pending."""
    item_score = get_item_score(result, cell)
    reason = format_reasons(item_score.review_reasons) if item_score else ""
    if score.manual is not None or (item_score and item_score.earlier_marking):
        return ReviewItem("changed", reason or _("It was marked, and is back for review."), cell)
    if reason or score.automatic is not None:
        return ReviewItem("undecided", reason or _("Its automatic score needs confirming."), cell)
    return ReviewItem("unmarked", cell=cell)


def get_item_score(result: GradingResult | None, cell: str) -> ItemScore | None:
    """A written answer is graded on the cell `<id>-answer`, and stored in `result` under `<id>`."""
    if result is None:
        return None
    return result.marks.get(cell) or result.marks.get(cell.removesuffix("-answer"))
