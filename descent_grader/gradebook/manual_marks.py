"""Decide what becomes of a manual mark when its submission is graded again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from descent_grader.result_store import EarlierMarking, GradingResult, ItemScore, ManualMark


@dataclass(frozen=True)
class ReviewState:
    needs_manual_grade: bool
    earlier_marking: EarlierMarking | None = None
    settled_marks: Mapping[str, ManualMark] = field(default_factory=dict)
    """The item's entry in `GradingResult.settled_marks`."""
    restored_mark: ManualMark | None = None
    """Replaces the gradebook's mark, because the answer that it was given for has returned."""


def compute_review_state(
    result: GradingResult,
    previous_result: GradingResult | None,
    item_id: str,
    row: Any,
    comment: str | None,
) -> ReviewState:
    """`row` is the item's `Grade` before this grading, or None."""
    score = result.marks.get(item_id)
    is_unscored = score is None or score.points is None
    needs_review = is_unscored or bool(score and score.needs_person)
    if row is None:
        return ReviewState(needs_review)
    is_marked = row.manual_score is not None or bool(row.extra_credit or comment)
    if previous_result is None:
        return ReviewState(needs_review or is_marked)

    previous_score = previous_result.marks.get(item_id)
    earlier_marking = previous_score.earlier_marking if previous_score else None
    settled_marks = dict(previous_result.settled_marks.get(item_id, {}))
    if (
        previous_result.failure == result.failure
        and _get_comparison_key(previous_score) == _get_comparison_key(score)
        # An exercise that was removed and re-added has a new row, flagged by default.
        and (is_unscored or row.auto_score is not None)
    ):
        has_new_reason = (
            score and previous_score and score.needs_person != previous_score.needs_person
        )
        if has_new_reason and row.manual_score is None:
            is_open = needs_review or bool(earlier_marking and row.needs_manual_grade)
        else:  # only manual grading clears the flag
            is_open = row.needs_manual_grade or (is_unscored and row.manual_score is None)
        return ReviewState(is_open, earlier_marking, settled_marks)

    is_answer_changed = (score and score.answer_hash) != (
        previous_score and previous_score.answer_hash
    )
    if not row.needs_manual_grade and (is_marked or is_answer_changed):
        settled_marks[_get_mark_key(previous_result, item_id)] = ManualMark(
            manual_score=row.manual_score, extra_credit=row.extra_credit, comment=comment
        )
    known_comments = {None, *(mark["comment"] for mark in settled_marks.values())}
    if mark := settled_marks.pop(_get_mark_key(result, item_id), None):
        if comment not in known_comments:  # written since, and stored nowhere else
            mark = mark | {"comment": comment}
        return ReviewState(needs_review and mark["manual_score"] is None, None, settled_marks, mark)
    if not (is_marked and score and previous_score):
        return ReviewState(needs_review or is_marked, None, settled_marks)
    if earlier_marking and row.needs_manual_grade:  # not marked again since the last change
        is_answer_changed |= earlier_marking.is_answer_changed
        earlier_marking = replace(earlier_marking, is_answer_changed=is_answer_changed)
    else:
        earlier_marking = EarlierMarking(
            is_answer_changed, previous_score.answer, row.manual_score, comment or ""
        )
    return ReviewState(True, earlier_marking, settled_marks)


def _get_comparison_key(score: ItemScore | None) -> object:
    return score and (score.answer_hash, score.points, score.out_of)


def _get_mark_key(result: GradingResult, item_id: str) -> str:
    """Identify what a marker saw. A submission that could not be graded has no answers."""
    return repr(_get_comparison_key(result.marks.get(item_id)) or result.fingerprint)
