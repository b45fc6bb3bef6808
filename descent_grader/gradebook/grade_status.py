"""Each student's grading status in a lesson, shared by feedback, reports and exports."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

lazy from nbgrader.api import Assignment, Gradebook

from descent_grader.gradebook.queries import SubmissionScores, query_submission_scores
from descent_grader.result_store import read_result
from descent_grader.submissions.import_metadata import read_import_metadata
from descent_grader.submissions.storage import LAST_CHANGED_FILE_NAME, is_backdated, read_timestamp
lazy from descent_grader.config.nbgrader_settings import NbgraderSettings
lazy from descent_grader.gradebook.late_penalties import apply_late_penalties, is_lateness_penalized
lazy from descent_grader.gradebook.staleness import StalenessChecker


class GradingStage(StrEnum):
    DONE = "done"
    NOT_SUBMITTED = "not handed in"
    NOT_GRADED = "not graded"
    NEEDS_MANUAL_GRADE = "not marked yet"
    HELD = "held for review"


class Hold(NamedTuple):
    """One cause for which a score is not final."""

    cause: Literal["ungraded", "flag", "time", "cell"]
    cell: str = ""
    """For the cause "cell", the key in `SubmissionScores.scores`."""


@dataclass(frozen=True)
class GradeStatus:
    submission: SubmissionScores = field(default_factory=SubmissionScores)
    is_submitted: bool = True
    is_graded: bool = True
    is_stale: bool = False
    """The submitted files or the points changed after grading, so the scores are invalid."""
    failure: str = ""
    late_on_canvas: bool = False
    backdated: datetime | None = None
    """The files' last change time, if it is after both the deadline and the claimed timestamp."""
    needs_time: bool = False
    """The late penalty cannot be computed until the instructor gives the submission time."""

    @cached_property
    def holds(self) -> list[Hold]:
        """The only definition of what waits for a person. Exports omit a score that has any."""
        if self.is_stale or not self.is_graded:
            return [Hold("ungraded")]
        cells = [
            Hold("cell", cell) for cell, each in self.submission.scores.items() if each.pending
        ]
        return [Hold("flag")] * self.submission.flagged + [Hold("time")] * self.needs_time + cells

    @cached_property
    def stage(self) -> GradingStage:
        causes = {hold.cause for hold in self.holds}
        if "ungraded" in causes or (self.failure and "cell" in causes):
            return GradingStage.NOT_GRADED
        if causes:
            return GradingStage.NEEDS_MANUAL_GRADE if "cell" in causes else GradingStage.HELD
        return GradingStage.DONE if self.is_submitted else GradingStage.NOT_SUBMITTED

    @property
    def score(self) -> float | None:
        """The final score; None unless `stage` is `DONE`."""
        return round_points(self.submission.total) if self.stage == GradingStage.DONE else None

    @property
    def display_value(self) -> float | str:
        return self.stage.value if self.score is None else self.score


def round_points(points: float) -> float:
    """Round off floating-point error, and return an integral value as `int`."""
    rounded = round(float(points), 4)
    return int(rounded) if rounded.is_integer() else rounded


def get_grade_statuses(
    settings: NbgraderSettings, gradebook: Gradebook, assignment: Assignment
) -> dict[str, GradeStatus]:
    """Return the status of each student with a submission, keyed by id.

    Late penalties are recomputed first, because they depend on manual scores.
    """
    lesson, staleness_checker = assignment.name, StalenessChecker(settings, assignment)
    submitted_ids = {*settings.list_student_ids("submitted", lesson)}
    if not submitted_ids:
        return {}
    apply_late_penalties(settings, gradebook, lesson)
    statuses = dict.fromkeys(submitted_ids, GradeStatus(is_graded=False))
    for student_id, submission in query_submission_scores(gradebook, lesson).items():
        if student_id not in submitted_ids:
            continue  # the scores stay in the gradebook, and apply again if the files are restored
        submitted = settings.get_directory("submitted", student_id, lesson)
        autograded = settings.get_directory("autograded", student_id, lesson)
        is_stale = staleness_checker.is_stale(submitted, autograded, submission.timestamp)
        is_graded, failure = (True, "") if is_stale else _read_outcome(submission, autograded)
        metadata = read_import_metadata(submitted)
        changed_at = read_timestamp(submitted, LAST_CHANGED_FILE_NAME)
        backdated = changed_at if changed_at and _is_backdated(submission, changed_at) else None
        lacks_time = metadata and metadata.needs_time and submission.timestamp is None
        statuses[student_id] = GradeStatus(
            submission,
            is_graded=is_graded,
            is_stale=is_stale,
            failure=failure,
            needs_time=bool(lacks_time or backdated)
            and is_lateness_penalized(settings, student_id),
            late_on_canvas=bool(metadata and metadata.late_on_canvas),
            backdated=backdated,
        )
    return statuses


def _is_backdated(submission: SubmissionScores, changed_at: datetime) -> bool:
    if submission.due_date is None or submission.timestamp is None:
        return False
    return changed_at > submission.due_date and is_backdated(submission.timestamp, changed_at)


def _read_outcome(submission: SubmissionScores, autograded: Path) -> tuple[bool, str]:
    """Return `is_graded` and `failure`. Most statuses need no read of the stored result."""
    scores = submission.scores.values()
    has_automatic_score = any(score.automatic is not None for score in scores)
    if has_automatic_score or not any(score.pending for score in scores):
        return True, ""
    if result := read_result(autograded):  # it failed, or the lesson has only free responses
        return True, str(result.failure or "")
    return any(score.manual is not None for score in scores), ""
