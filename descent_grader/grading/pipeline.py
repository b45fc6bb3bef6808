"""Find changed submissions, stream them through the runner, and store their results."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from nbgrader.api import Gradebook, MissingEntry, Notebook, Student
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from descent_grader.config.course import Course
from descent_grader.config.locking import acquire_grading_lock
from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.errors import UserError
from descent_grader.gradebook.late_penalties import LatePenaltyUpdater
from descent_grader.gradebook.queries import query_submission_scores
from descent_grader.gradebook.writer import GradebookUpdate, GradebookWriter
from descent_grader.grading.submission_files import SubmissionFiles
from descent_grader.grading.submission_grader import (
    GradedSubmission,
    SubmissionGrader,
    UngradedSubmission,
)
from descent_grader.grading.summary import GradingSummary
from descent_grader.questions.variants import normalize_student_id
from descent_grader.result_store import GradingResult
from descent_grader.sandbox import Runner, Task
from descent_grader.submissions.assignment import REBUILD_HINT, load_assignment
from descent_grader.submissions.student_ids import rename_to_enrolled_ids

COMMIT_INTERVAL_SECONDS = 2.0
MAX_BATCH_SIZE = 100
MAX_ID_CHARS = 128


@dataclass(frozen=True)
class GradingRequest:
    """The submissions to grade, and the callbacks for messages and progress."""

    lesson: str
    students: Sequence[str]
    force: bool = False
    create_students: bool = True
    log: Callable[[str], object] = print
    report_progress: Callable[[float], object] = lambda fraction: None
    """Called with the fraction of one student's submission that was just completed."""


def grade_assignment(
    course: Course, settings: NbgraderSettings, runner: Runner, request: GradingRequest
) -> GradingSummary:
    try:
        with acquire_grading_lock(course, request.log), settings.open_gradebook() as gradebook:
            return _grade_notebooks(course, settings, gradebook, runner, request)
    except SQLAlchemyError as error:
        raise settings.wrap_database_error(error) from None


def _grade_notebooks(
    course: Course,
    settings: NbgraderSettings,
    gradebook: Gradebook,
    runner: Runner,
    request: GradingRequest,
) -> GradingSummary:
    try:
        notebooks = gradebook.find_assignment(request.lesson).notebooks
    except MissingEntry:
        notebooks = []
    if not notebooks:
        raise UserError(f"The gradebook does not have {request.lesson}. {REBUILD_HINT}")
    summary = GradingSummary(request.lesson, course.language)
    enrolled_ids = set(gradebook.db.scalars(select(Student.id)))
    student_ids = []
    renamed_ids = rename_to_enrolled_ids(settings, request.lesson, request.students, enrolled_ids)
    for student_id in renamed_ids:
        if len(student_id) > MAX_ID_CHARS or not student_id.isprintable():
            summary.failed[ascii(student_id)] = (
                "The gradebook cannot hold this folder's name as an id."
            )
        elif not request.create_students and student_id not in enrolled_ids:
            summary.failed[student_id] = (
                "No student has this id, and Autograde.create_student is off."
            )
        elif student_id not in settings.excluded_ids:
            student_ids.append(student_id)
    penalty_updater = LatePenaltyUpdater(settings, gradebook, request.lesson)
    for notebook in notebooks:
        grader = NotebookGrader(
            course, settings, gradebook, notebook, request, penalty_updater, summary
        )
        grader.grade_students(runner, student_ids)
    summary.late = penalty_updater.update_penalties()
    gradebook.db.commit()
    summary.add_review_items(query_submission_scores(gradebook, request.lesson))
    return summary


class NotebookGrader:
    """Grades one notebook of an assignment for many students."""

    def __init__(
        self,
        course: Course,
        settings: NbgraderSettings,
        gradebook: Gradebook,
        notebook: Notebook,
        request: GradingRequest,
        penalty_updater: LatePenaltyUpdater,
        summary: GradingSummary,
    ) -> None:
        self.settings, self.request, self.summary = settings, request, summary
        self.course, self.db, self.penalty_updater = course, gradebook.db, penalty_updater
        self.assignment = load_assignment(course, settings, notebook)
        self.other_notebooks = [
            sibling.name for sibling in notebook.assignment.notebooks if sibling is not notebook
        ]
        self.files = SubmissionFiles(settings, self.assignment)
        self.writer = GradebookWriter(gradebook, notebook, self.assignment)
        self.previous_results: dict[str, GradingResult | None] = {}
        """By the id of each student whose submission the runner is grading."""
        self.batch: list[GradebookUpdate] = []
        self.committed_at = time.monotonic()

    def grade_students(self, runner: Runner, student_ids: Sequence[str]) -> None:
        known_ids = self._known_ids if self.assignment.own_variant_only else ()
        grader = SubmissionGrader(self.course, self.assignment, self.other_notebooks, known_ids)
        for graded in self._run_tasks(runner, grader, self._select_changed_ids(student_ids)):
            self._store_result(graded)
        self._commit_batch()

    def _run_tasks(
        self, runner: Runner, grader: SubmissionGrader, student_ids: Iterable[str]
    ) -> Iterator[GradedSubmission]:
        """A local task reads and writes its own files, in parallel. A cluster shares no disk."""

        def read_files(student_id: str) -> UngradedSubmission:
            return UngradedSubmission(student_id, self.files.read_submission(student_id))

        def write_files(graded: GradedSubmission) -> GradedSubmission:
            self.files.write_output_files(graded.result.student, graded.output_files)
            return replace(graded, output_files={})

        def grade_files(student_id: str) -> Task[GradedSubmission]:
            return write_files((yield from grader.grade_submission(read_files(student_id))))

        if runner.is_local:
            return runner.run_tasks(grade_files, student_ids)
        submissions = map(read_files, student_ids)
        return map(write_files, runner.run_tasks(grader.grade_submission, submissions))

    def _select_changed_ids(self, student_ids: Sequence[str]) -> Iterator[str]:
        stored_scores = self.writer.read_auto_scores()
        for student_id in student_ids:
            result = self.files.read_result(student_id)
            if result and self._is_current(student_id, result, stored_scores.get(student_id)):
                self.summary.add_result(result, self.assignment.notebook_name, graded_now=False)
                self.request.report_progress(1 / (1 + len(self.other_notebooks)))
            else:
                self.previous_results[student_id] = result
                yield student_id

    def _is_current(
        self, student_id: str, result: GradingResult, scores: Mapping[str, float | None] | None
    ) -> bool:
        """Return True if grading again would give `result`, and the gradebook has its `scores`."""
        recorded_scores = dict.fromkeys(self.assignment.items) | {
            item_id: score.points for item_id, score in result.marks.items()
        }
        if (
            self.request.force
            or scores != recorded_scores
            or self._has_id_changed_owner(result)
            or _depends_on_environment(result)
            or not self.files.has_output_notebook(student_id)
        ):
            return False
        submission = self.files.read_submission(student_id)
        return result.fingerprint == self.assignment.compute_submission_fingerprint(submission)

    @cached_property
    def _known_ids(self) -> set[str]:
        """The normalized ids of everyone who is enrolled or has submitted anything."""
        coursedir = self.settings.coursedir
        directories = Path(coursedir.root, coursedir.submitted_directory).glob("*/")
        ids = [*self.db.scalars(select(Student.id)), *(path.name for path in directories)]
        return set(map(normalize_student_id, [*ids, *self.request.students]))

    def _has_id_changed_owner(self, result: GradingResult) -> bool:
        """Return True if a homework was graded under an unknown id that is now a classmate's."""
        is_slip = self.assignment.own_variant_only and result.variant == "typed"
        return is_slip and result.graded_as in self._known_ids

    def _store_result(self, graded: GradedSubmission) -> None:
        previous_result = self.previous_results.pop(graded.result.student)
        if previous_result and previous_result.attachments:
            self.files.delete_stale_attachments(graded.result)
        self.batch.append(GradebookUpdate(graded.result, previous_result, graded.timestamp))
        self.request.report_progress(1 / (1 + len(self.other_notebooks)))
        is_commit_due = time.monotonic() - self.committed_at > COMMIT_INTERVAL_SECONDS
        if is_commit_due or len(self.batch) >= MAX_BATCH_SIZE:
            self._commit_batch()

    def _commit_batch(self) -> None:
        """Write result files after the commit, because they mark submissions as graded."""
        results = self.writer.write_updates(self.batch) if self.batch else []
        if results:
            self.penalty_updater.update_penalties([result.student for result in results])
            self.db.commit()
        for update, result in zip(self.batch, results, strict=True):
            if result != update.result:
                self.files.update_review_notes(result)
            self.files.write_result(result)
            is_retry = _depends_on_environment(result) and result == update.previous_result
            self.summary.add_result(
                result, self.assignment.notebook_name, graded_now=self.request.force or not is_retry
            )
        self.batch, self.committed_at = [], time.monotonic()


def _depends_on_environment(result: GradingResult) -> bool:
    """Return True if installing a package, here or on a cluster, could change `result`."""
    reasons = (score.needs_person for score in result.marks.values())
    return any(reason and reason.code == "environment-error" for reason in reasons)
