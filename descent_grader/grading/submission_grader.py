"""Grade one submission in memory, in any trusted process: read, execute, score and render it."""

import hashlib
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from descent_grader.config.course import Course
from descent_grader.grading.execution_plan import ExecutionPlan, build_execution_plan
from descent_grader.grading.output_notebook import render_autograded_notebook
from descent_grader.grading.referral import add_review_reasons
from descent_grader.grading.scoring import NotebookExecution, Scorer
from descent_grader.grading.variant_selection import (
    SelectedVariant,
    select_homework_variant,
    select_variant,
)
from descent_grader.questions.variants import normalize_student_id
from descent_grader.reasons import create_reason
from descent_grader.result_store import GradingResult
from descent_grader.sandbox import Job, Task
from descent_grader.submissions.answer_extraction import ExtractedAnswers, extract_answers
from descent_grader.submissions.assignment import AssignmentSpec
from descent_grader.submissions.attachments import assign_copy_names
from descent_grader.submissions.notebook_reader import InvalidSubmissionError
from descent_grader.submissions.reader import NBGRADER_METADATA_FILES, Submission

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UngradedSubmission:
    student_id: str
    submission: Submission


@dataclass(frozen=True)
class GradedSubmission:
    result: GradingResult
    timestamp: datetime | None
    output_files: Mapping[str, bytes]
    """The content of the autograded directory by file name, without the result's file."""


class SubmissionGrader:
    """`known_ids` are the normalized ids of the class; only a homework needs them."""

    def __init__(
        self,
        course: Course,
        assignment: AssignmentSpec,
        other_notebooks: Sequence[str],
        known_ids: Collection[str],
    ) -> None:
        self.course, self.assignment = course, assignment
        self.other_notebooks, self.known_ids = other_notebooks, known_ids
        self.scorer = Scorer(assignment)

    def __reduce__(self) -> tuple[Any, ...]:
        """Exercises hold closures, so a cluster's worker loads them from their source files."""
        items, root = self.assignment.items, self.course.root
        assignment = replace(
            self.assignment, items={id: replace(item, exercise=None) for id, item in items.items()}
        )
        exercise_ids = [id for id, item in items.items() if item.exercise]
        files = {
            path.relative_to(root).as_posix(): path.read_bytes()
            for path in self.course.list_exercise_files(assignment.name)
        }
        arguments = assignment, exercise_ids, files, self.other_notebooks, self.known_ids
        return _restore_grader, arguments

    def grade_submission(self, ungraded: UngradedSubmission) -> Task[GradedSubmission]:
        assignment, submission = self.assignment, ungraded.submission
        fingerprint = assignment.compute_submission_fingerprint(submission)
        result = GradingResult(
            ungraded.student_id, assignment.name, assignment.language, fingerprint=fingerprint
        )
        timestamp = None
        try:
            timestamp = submission.parse_timestamp()
        except ValueError:
            result = replace(result, needs_person=(create_reason("invalid-timestamp"),))
        result, notebook_json = yield from self._grade_notebook(submission, result)
        files = {**submission.notebooks, **submission.files}
        output_files = {
            assignment.filename: notebook_json.encode(),
            **{name: files[name] for name in NBGRADER_METADATA_FILES if name in files},
            **{copy: files[name] for name, copy in result.attachments.items() if copy},
        }
        return GradedSubmission(result, timestamp, output_files)

    def _grade_notebook(
        self, submission: Submission, result: GradingResult
    ) -> Task[tuple[GradingResult, str]]:
        """Return `result`, completed, and the autograded notebook.

        An exception becomes the failure of this submission, so that grading continues.
        """
        try:
            answers = extract_answers(self.assignment, submission, self.other_notebooks)
            file_hash = hashlib.sha256(submission.notebooks[answers.filename]).hexdigest()
            result = replace(result, file_hash=file_hash)
            selection = yield from self._execute_variants(result.student, submission, answers)
            graded = _complete_result(self.assignment, result, answers, selection)
            text = render_autograded_notebook(self.assignment, graded, answers, selection.execution)
            return graded, text
        except InvalidSubmissionError as error:
            result = replace(result, failure=error.reason)
        except Exception as error:
            log.debug("could not grade %s", result.student, exc_info=True)
            reason = create_reason("internal-error", error=ascii(error)[:300])
            # An empty fingerprint forces a retry on the next run.
            result = replace(result, fingerprint="", failure=reason)
        return result, render_autograded_notebook(self.assignment, result, None, None)

    def _execute_variants(
        self, student_id: str, submission: Submission, answers: ExtractedAnswers
    ) -> Task[SelectedVariant]:
        sources = [cell.source for cell in answers.cells if "%run" in cell.source]
        files = dict(submission.files) | {
            name: content
            for name, content in submission.notebooks.items()
            if any(Path(name).stem in source for source in sources)
        }
        job_files = self._select_job_files(files, answers.filename)
        executions: list[NotebookExecution] = []
        plan: ExecutionPlan | None = None
        selection: SelectedVariant | str = student_id
        while isinstance(selection, str):
            if plan is None or self.assignment.own_variant_only:
                plan = build_execution_plan(self.assignment, answers.cells, files, selection)
            job = Job(student_id, plan.steps, selection, job_files, self.assignment.limits)
            job_result = yield job
            executions.append(NotebookExecution(answers, plan, selection, job_result.steps))
            selection = self._select_variant(student_id, submission.group_members, executions)
        return selection

    def _select_job_files(self, files: Mapping[str, bytes], filename: str) -> dict[str, bytes]:
        # Student code expects the notebook's directory as its working directory.
        notebook_directory = filename.rpartition("/")[0] + "/"
        student_files = {
            name.removeprefix(notebook_directory): content
            for name, content in files.items()
            if name not in NBGRADER_METADATA_FILES
        }
        files = student_files | dict(self.assignment.files)
        directories = {parent.as_posix() for name in files for parent in Path(name).parents}
        return {name: content for name, content in files.items() if name not in directories}

    def _select_variant(
        self, student_id: str, group_members: Sequence[str], executions: Sequence[NotebookExecution]
    ) -> SelectedVariant | str:
        typed_id = normalize_student_id(executions[0].answers.typed_id)
        group_ids = set(map(normalize_student_id, group_members))
        is_group_id = typed_id in group_ids - {normalize_student_id(student_id)}
        if not self.assignment.own_variant_only:
            selection = select_variant(self.scorer, student_id, executions)
            if is_group_id and not isinstance(selection, str) and selection.variant == "typed":
                return replace(selection, variant="own")
            return selection
        if typed_id in self.known_ids and not is_group_id:
            typed_id = ""
        return select_homework_variant(self.scorer, executions, typed_id, is_group_id)


def _restore_grader(
    assignment: AssignmentSpec,
    exercise_ids: Sequence[str],
    files: Mapping[str, bytes],
    other_notebooks: Sequence[str],
    known_ids: Collection[str],
) -> SubmissionGrader:
    with TemporaryDirectory() as directory:
        course = Course(Path(directory))
        for name, content in files.items():
            (course.root / name).parent.mkdir(parents=True, exist_ok=True)
            (course.root / name).write_bytes(content)
        exercises = course.load_exercises(assignment.name)
    items = dict(assignment.items) | {
        id: replace(assignment.items[id], exercise=exercises[id]) for id in exercise_ids
    }
    return SubmissionGrader(course, replace(assignment, items=items), other_notebooks, known_ids)


def _complete_result(
    assignment: AssignmentSpec,
    result: GradingResult,
    answers: ExtractedAnswers,
    selection: SelectedVariant,
) -> GradingResult:
    reasons = [*result.needs_person, *answers.review_reasons]
    repairs = list(dict.fromkeys(answers.repairs))
    if selection.variant == "typed":
        reasons.append(create_reason("typed-variant", student_id=answers.typed_id))
    elif selection.variant == "default":
        reasons.append(create_reason("default-variant"))
    return replace(
        result,
        language=answers.language,
        file=answers.filename,
        marks=add_review_reasons(assignment, selection.execution, selection.scores),
        repairs=tuple(repairs),
        needs_person=tuple(reasons),
        typed_id=answers.typed_id,
        graded_as=selection.student_id,
        variant=selection.variant,
        attachments=assign_copy_names(answers.attachments),
    )
