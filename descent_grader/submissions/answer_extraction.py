"""Extract the answers, the language and the typed student id from a submission."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from course_lib.language import LANGUAGES
from descent_grader.questions.free_response import FREE_RESPONSE_STUB
from descent_grader.reasons import Reason, combine_reasons, create_reason
from descent_grader.submissions.assignment import AssignmentSpec, GradedItem, normalize_whitespace
from descent_grader.submissions.attachments import find_attachments, hash_attachments
from descent_grader.submissions.notebook_reader import (
    InvalidSubmissionError,
    ParsedNotebook,
    parse_notebook,
)
from descent_grader.submissions.notebook_repair import SubmissionCell, repair_notebook
from descent_grader.submissions.reader import (
    NBGRADER_METADATA_FILES,
    Submission,
    has_notebook_extension,
)

MAX_CANDIDATES = 20
MIN_UNASSIGNED_CHARS = 60
"""Text of this length outside all answer cells may be a misplaced written answer."""

_START_CALL = re.compile(r"^[^#\n]*?\bstart\(([^)]*)", re.MULTILINE)
_ARGUMENT_VALUE = r"""\s*(?:["'“”‘’]([^"'“”‘’\n]*)|([^\s,()]+))"""
_HELP_CALL = re.compile(r"^[\w.]{0,50}\b(?:hint|check|summary|show_numbers)\(.*", re.MULTILINE)
_STUB_PATTERN = re.compile("|".join(FREE_RESPONSE_STUB.split(" / ")))


@dataclass(frozen=True)
class ExtractedAnswers:
    """The repaired cells of one notebook and the answers in them."""

    filename: str
    cells: Sequence[SubmissionCell]
    answer_cells: Mapping[str, Sequence[SubmissionCell]]
    """By item id; empty for a blank answer."""
    blank_answer_warnings: Mapping[str, Reason]
    """By item id, the reason that a blank answer may be elsewhere in the submission."""
    language: str
    typed_id: str
    repairs: list[Reason]
    review_reasons: list[Reason]
    saved_credits: Mapping[str, float] = field(default_factory=dict)
    """By item id, the highest credit that a check saved in the notebook gave. Untrusted."""
    attachments: Mapping[str, bytes] = field(default_factory=dict)

    def get_answer_text(self, item: GradedItem) -> str:
        return "\n\n".join(
            dict.fromkeys(cell.source.strip("\n") for cell in self.answer_cells[item.id])
        )

    def hash_answer(self, item: GradedItem) -> str:
        text = normalize_whitespace(self.get_answer_text(item))
        if item.kind in ("written", "task") or not self.answer_cells[item.id]:
            text += hash_attachments(self.attachments)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def extract_answers(
    assignment: AssignmentSpec, submission: Submission, other_notebooks: Sequence[str] = ()
) -> ExtractedAnswers:
    """Return the answers of the notebook in `submission` that answers the most items.

    `other_notebooks` names the assignment's other notebooks, which are skipped. Raises
    `InvalidSubmissionError` if no file matches `assignment`.
    """
    expected_filename = assignment.filename
    names = [
        name for name in submission.notebooks if name.removesuffix(".ipynb") not in other_notebooks
    ]
    names.sort(key=lambda name: (name != expected_filename, assignment.notebook_name not in name))
    candidates, invalid_files, unrelated_files = [], dict(submission.rejected_files), {}
    for name in names[:MAX_CANDIDATES]:
        try:
            notebook = parse_notebook(submission.notebooks[name])
            candidate = extract_notebook_answers(assignment, name, notebook)
        except InvalidSubmissionError as error:
            invalid_files[name] = error.reason.with_parameters(file=name)
            continue
        if _matches_assignment(assignment, candidate):
            candidates.append(candidate)
        elif notebook.lesson not in ("", assignment.name):
            unrelated_files[name] = create_reason(
                "other-lesson", file=name, lesson=notebook.lesson[:60]
            )
        else:
            unrelated_files[name] = create_reason("unrelated-notebook", file=name)
    if not candidates:
        if causes := list((invalid_files | unrelated_files).values()):
            raise InvalidSubmissionError(combine_reasons(causes[:5]))
        if other_files := [
            name for name in submission.files if name not in NBGRADER_METADATA_FILES
        ]:
            files = ", ".join(other_files[:5])
            raise InvalidSubmissionError(create_reason("only-other-files", files=files))
        raise InvalidSubmissionError(create_reason("no-notebook"))

    selected = max(
        candidates, key=lambda candidate: sum(map(bool, candidate.answer_cells.values()))
    )
    if selected.filename != expected_filename:
        selected.repairs.append(create_reason("renamed", file=selected.filename))
    for name, reason in list(invalid_files.items())[:MAX_CANDIDATES]:
        (selected.review_reasons if has_notebook_extension(name) else selected.repairs).append(
            reason
        )
    for candidate in (each for each in candidates if each is not selected):
        items = [item for item in assignment.items.values() if candidate.answer_cells[item.id]]
        if any(candidate.hash_answer(item) != selected.hash_answer(item) for item in items):
            selected.review_reasons.append(
                create_reason(
                    "conflicting-copies", file=selected.filename, other_file=candidate.filename
                )
            )
    sources = (cell.source for cell in selected.cells if cell.is_student_code)
    if attachments := find_attachments(assignment, submission, sources):
        reason = create_reason("answer-in-file", files=", ".join(list(attachments)[:5]))
        blank_ids = (
            item.id
            for item in assignment.items.values()
            if item.kind == "checked"
            or (item.kind == "written" and not selected.answer_cells[item.id])
        )
        warnings = {**selected.blank_answer_warnings, **dict.fromkeys(blank_ids, reason)}
        return replace(selected, attachments=attachments, blank_answer_warnings=warnings)
    return selected


def extract_notebook_answers(
    assignment: AssignmentSpec, filename: str, notebook: ParsedNotebook
) -> ExtractedAnswers:
    repairs: list[Reason] = []
    cells = repair_notebook(assignment, notebook.cells, repairs)
    relevant_cells = [cell for cell in cells if not cell.is_unmodified or cell.role == "test"]
    answer_cells = {
        item.id: _find_code_answer(item, relevant_cells) for item in assignment.items.values()
    }
    warnings = _collect_written_answers(assignment, cells, answer_cells, repairs)
    warnings |= _find_misplaced_answers(assignment, cells, answer_cells)
    sources = [cell.source for cell in notebook.cells]
    calls = [
        call for text in sources if "start(" in text for call in _START_CALL.findall(text[:20_000])
    ]
    calls = [call for call in calls if assignment.name in call or "student_id" in call][-5:]
    languages = (
        _extract_start_argument(calls, "lang", 2, sources),
        notebook.language,
        _detect_language(cells),
    )
    return ExtractedAnswers(
        filename=filename,
        cells=cells,
        answer_cells=answer_cells,
        blank_answer_warnings=warnings,
        language=next((code for code in languages if code in LANGUAGES), assignment.language),
        typed_id=_extract_start_argument(calls, "student_id", 1, sources),
        repairs=repairs,
        review_reasons=[],
        saved_credits=_collect_saved_credits(assignment, notebook),
    )


def _collect_saved_credits(
    assignment: AssignmentSpec, notebook: ParsedNotebook
) -> dict[str, float]:
    verdicts = [verdict for cell in notebook.cells for verdict in cell.saved_verdicts]
    verdicts.sort(key=lambda verdict: verdict.credit)
    saved_credits = {verdict.item_id: verdict.credit for verdict in verdicts}
    for cell in notebook.cells:
        item = assignment.items.get(cell.labels[0]) if cell.labels else None
        # An equal source means that the student ran the whole test: it has no hidden part.
        if item and item.kind == "assertion" and cell.has_passed:
            released_source = assignment.released_cells[item.grade_id].source
            if normalize_whitespace(cell.source) == normalize_whitespace(released_source):
                saved_credits[item.id] = 1.0
    return saved_credits


def _matches_assignment(assignment: AssignmentSpec, answers: ExtractedAnswers) -> bool:
    if answers.filename == assignment.filename and not assignment.items:
        return True
    identifying_cells = (
        cell for cell in answers.cells if cell.role in ("answer", "statement", "numbers")
    )
    return any(identifying_cells) or any(answers.answer_cells.values())


def _find_code_answer(item: GradedItem, cells: Sequence[SubmissionCell]) -> list[SubmissionCell]:
    modified_cells = [cell for cell in cells if not cell.is_unmodified]
    labelled = [
        cell
        for cell in modified_cells
        if cell.released_cell and cell.released_cell.key == item.answer_key
    ]
    if item.kind != "checked":
        return labelled if item.kind == "assertion" else []
    test_index = next(
        index for index, cell in enumerate(cells) if cell.role == "test" and cell.item_id == item.id
    )
    answer_cells = {cell for cell in cells[:test_index] if cell.binds_answer(item)}
    # One part of a multi-part answer may be bound below the test cell.
    bound_names = {
        name for cell in answer_cells for name in cell.names.bound if "..." not in cell.source
    }
    later_cells = (
        cell
        for cell in cells[test_index:]
        if cell.is_student_code and cell.names.bound & (item.answer_names - bound_names)
    )
    answer_cells.update(
        islice(later_cells, len(item.answer_names - bound_names)),
        set(labelled) & set(cells[:test_index]),
    )
    return [cell for cell in modified_cells if cell in answer_cells]


def _collect_written_answers(
    assignment: AssignmentSpec,
    cells: Sequence[SubmissionCell],
    answer_cells: dict[str, list[SubmissionCell]],
    repairs: list[Reason],
) -> dict[str, Reason]:
    """Add written answers to `answer_cells`, and return warnings about blank ones by item id.

    A written answer is the student's text between its statement and the next released cell.
    """
    written_items = {
        item_id: item for item_id, item in assignment.items.items() if item.kind == "written"
    }
    copy_counts = Counter(cell.released_cell.key for cell in cells if cell.released_cell)
    code_answer_cells = {cell for item_cells in answer_cells.values() for cell in item_cells}
    seen_item_ids, items_with_code = set[str](), set[str]()
    unassigned_count, current_item_id = 0, ""
    for cell in cells:
        is_copy = (
            cell.released_cell
            and not cell.is_unmodified
            and copy_counts[cell.released_cell.key] > 1
        )
        is_answer_cell = cell.role == "answer" and cell.item_id in written_items
        if cell.released_cell and not (is_copy and current_item_id and cell.role != "statement"):
            current_item_id = cell.item_id if cell.item_id in written_items else ""
            seen_item_ids.add(current_item_id)
        if cell.is_unmodified or cell in code_answer_cells or _is_blank(cell):
            continue
        if cell.released_cell and cell.role in ("statement", "prose") and not is_copy:
            unassigned_count += (
                len(cell.source) - len(cell.released_cell.source) > MIN_UNASSIGNED_CHARS / 2
            )
        elif current_item_id and (is_answer_cell or not cell.is_code):
            answer_cells[current_item_id].append(cell)
        elif current_item_id:
            items_with_code.add(current_item_id)
        elif not cell.is_code:
            unassigned_count += len(cell.source) >= MIN_UNASSIGNED_CHARS or bool(cell.images)

    warnings = {}
    for item_id, item in written_items.items():
        if answer_cells[item_id] and not any(
            cell.role == "answer" for cell in answer_cells[item_id]
        ):
            repairs.append(create_reason("answer-below-question", item=item_id))
        elif answer_cells[item_id] or not item.max_points:
            continue
        elif item_id not in seen_item_ids:
            warnings[item_id] = create_reason("question-missing")
        elif unassigned_count or item_id in items_with_code:
            warnings[item_id] = create_reason("text-elsewhere")
    return warnings


def _find_misplaced_answers(
    assignment: AssignmentSpec,
    cells: Sequence[SubmissionCell],
    answer_cells: Mapping[str, Sequence[SubmissionCell]],
) -> dict[str, Reason]:
    """Return a warning for each blank checked item that has a student's cell below its question."""
    assigned_cells = {cell for item_cells in answer_cells.values() for cell in item_cells}
    warnings, item = {}, None
    for cell in cells:
        if cell.released_cell:
            item = assignment.items.get(cell.item_id)
        is_blank_item = item and item.kind == "checked" and not answer_cells[item.id]
        is_unassigned = not cell.released_cell and cell not in assigned_cells
        if item and is_blank_item and is_unassigned and _HELP_CALL.sub("", cell.source).strip():
            warnings[item.id] = create_reason("text-elsewhere")
    return warnings


def _is_blank(cell: SubmissionCell) -> bool:
    return not cell.images and not _STUB_PATTERN.sub("", cell.source).strip(" \t\n/")


def _extract_start_argument(
    calls: Sequence[str], name: str, position: int, sources: Sequence[str]
) -> str:
    """Return argument `name` of the last `start` call; regexes tolerate syntax errors."""
    for call in reversed(calls):
        positional_pattern = rf"^(?:[^,=]*,){{{position}}}(?![^,]*=){_ARGUMENT_VALUE}"
        if match := re.search(rf"\b{name}\s*={_ARGUMENT_VALUE}", call) or re.search(
            positional_pattern, call
        ):
            if match[2]:
                variable = re.compile(rf"^{re.escape(match[2])} *={_ARGUMENT_VALUE}", re.MULTILINE)
                match = next(filter(None, map(variable.search, sources)), match)
            if value := (match[1] or match[2] or "").strip():
                return value[:128]
    return ""


def _detect_language(cells: Sequence[SubmissionCell]) -> str:
    """Return the language that most unmodified text cells were released in, or ""."""
    counts = Counter(
        cell.released_cell.language
        for cell in cells
        if cell.released_cell and cell.is_unmodified and not cell.is_code and cell.role != "answer"
    )
    return max(counts, key=counts.__getitem__, default="")
