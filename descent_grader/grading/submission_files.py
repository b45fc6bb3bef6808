"""Read the submitted files of one notebook of an assignment, and write its autograded files."""

import os
from collections.abc import Mapping
from pathlib import Path

from descent_grader.config.nbgrader_settings import NbgraderSettings
from descent_grader.filesystem import write_atomically
from descent_grader.grading.output_notebook import replace_review_notes
from descent_grader.result_store import GradingResult, get_result_filename, read_result
from descent_grader.submissions.assignment import AssignmentSpec
from descent_grader.submissions.attachments import COPY_PREFIX
from descent_grader.submissions.reader import NBGRADER_METADATA_FILES, Submission, read_submission


class SubmissionFiles:
    def __init__(self, settings: NbgraderSettings, assignment: AssignmentSpec) -> None:
        self._settings, self._assignment = settings, assignment
        self._result_filename = get_result_filename(assignment.name, assignment.notebook_name)

    def read_submission(self, student_id: str) -> Submission:
        coursedir = self._settings.coursedir
        return read_submission(
            self._settings.get_directory("submitted", student_id, self._assignment.name),
            (Path(coursedir.root), Path(coursedir.root, coursedir.submitted_directory)),
            coursedir.ignore,
            self._assignment.filename,
        )

    def read_result(self, student_id: str) -> GradingResult | None:
        return read_result(self._get_output_directory(student_id), self._result_filename)

    def has_output_notebook(self, student_id: str) -> bool:
        return (self._get_output_directory(student_id) / self._assignment.filename).is_file()

    def write_output_files(self, student_id: str, files: Mapping[str, bytes]) -> None:
        """Write `files`, and delete those of nbgrader's metadata files that it lacks."""
        directory = self._get_output_directory(student_id)
        self._write_files(directory, files)
        for name in set(NBGRADER_METADATA_FILES).difference(files):
            (directory / name).unlink(missing_ok=True)

    def delete_stale_attachments(self, result: GradingResult) -> None:
        for path in self._get_output_directory(result.student).glob(f"{COPY_PREFIX}*"):
            if path.name not in result.attachments.values():
                path.unlink()

    def update_review_notes(self, result: GradingResult) -> None:
        directory, name = self._get_output_directory(result.student), self._assignment.filename
        text = replace_review_notes(self._assignment, result, (directory / name).read_bytes())
        self._write_files(directory, {name: text.encode()})

    def write_result(self, result: GradingResult) -> None:
        directory = self._get_output_directory(result.student)
        self._write_files(directory, {self._result_filename: result.to_json().encode()})

    def _get_output_directory(self, student_id: str) -> Path:
        return self._settings.get_directory("autograded", student_id, self._assignment.name)

    def _write_files(self, directory: Path, files: Mapping[str, bytes]) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        is_shared = self._settings.coursedir.groupshared
        for name, content in files.items():
            write_atomically(directory / name, content, 0o664 if is_shared else None)
        for path in (directory, directory.parent) if is_shared else ():
            if path.stat().st_uid == os.geteuid():
                path.chmod(path.stat().st_mode | 0o2770)
