"""Store the grading result of a submission as JSON beside its autograded notebook.

The gradebook is the only store of grades; the result explains them. Student text in it is
untrusted and must be escaped for display. The field names of `GradingResult` and `ItemScore` are
the stored keys.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

from descent_grader.errors import UserError
from descent_grader.reasons import Reason, create_reason
from descent_grader.result_migration import migrate_format_1
from descent_grader.verdict import Verdict

RESULT_FORMAT_VERSION = 2
FILE_NAME = "descent-record.json"

type Variant = Literal["own", "typed", "default"]

_STORED_VERDICT_KEYS = {"credit_fraction": "share"}
"""The stored key of each `Verdict` field whose name differs from it."""
_VERDICT_FIELDS = {key: name for name, key in _STORED_VERDICT_KEYS.items()}


class ManualMark(TypedDict):
    manual_score: float | None
    extra_credit: float | None
    comment: str | None


@dataclass(frozen=True)
class EarlierMarking:
    """The manual grading that an item had when its answer, automatic score or points changed."""

    is_answer_changed: bool
    answer: str = ""
    """The answer that was marked, truncated."""
    manual_score: float | None = None
    comment: str = ""

    @property
    def reason(self) -> Reason:
        return create_reason(
            "changed-after-marking" if self.is_answer_changed else "rescored-after-marking"
        )


@dataclass(frozen=True)
class ItemScore:
    """The score of one item in one submission."""

    verdict: Verdict
    """In the result's language. A written answer is "undecided", or "unanswered" if blank."""
    points: float | None
    """The automatic score; None if manual grading is required."""
    out_of: float
    written: bool = False
    answer: str = ""
    """The source of the answer cells, truncated."""
    answer_hash: str = ""
    """A hash of the whole answer."""
    behaviour: str = ""
    """A hash of the observed behaviour and the variant; empty for a written answer."""
    needs_person: Reason | None = None
    """The reason for manual review; None for a regular written answer."""
    earlier_marking: EarlierMarking | None = None

    @property
    def review_reasons(self) -> list[Reason]:
        """The reasons for review. They are settled once `Grade.needs_manual_grade` is cleared."""
        reasons = self.needs_person, self.earlier_marking and self.earlier_marking.reason
        return [reason for reason in reasons if reason]


@dataclass(frozen=True)
class GradingResult:
    student: str
    lesson: str
    language: str = "en"
    file: str = ""
    """The path of the graded notebook, relative to the submission directory."""
    file_hash: str = ""
    """The SHA-256 of that file, in hexadecimal."""
    marks: Mapping[str, ItemScore] = field(default_factory=dict)
    """By exercise id, in the lesson's order."""
    repairs: tuple[Reason, ...] = ()
    needs_person: tuple[Reason, ...] = ()
    """Notebook-level reasons for review, settled once `SubmittedNotebook.flagged` is cleared."""
    failure: Reason | None = None
    """The reason that grading failed. If set, `marks` is empty and no score may be displayed."""
    typed_id: str = ""
    graded_as: str = ""
    """The student id that selected the variant; empty for the default variant."""
    variant: Variant = "own"
    """The origin of `graded_as`. Any value except "own" is flagged for review."""
    fingerprint: str = ""
    """A hash of all grading inputs. The submission is regraded when it changes."""
    attachments: Mapping[str, str] = field(default_factory=dict)
    """The submitted files that may hold an answer, by path in the submission directory.

    Each value names a copy in the autograded directory; it is empty unless the file is a PDF or a
    raster image, which are safe to serve.
    """
    settled_marks: Mapping[str, Mapping[str, ManualMark]] = field(default_factory=dict)
    """By exercise id, the final mark of each earlier answer, to restore if that answer returns."""

    @property
    def review_reasons(self) -> list[str]:
        """The translated reasons for manual review, excluding regular written answers."""
        item_reasons = [
            f"{item_id}: {reason}"
            for item_id, score in self.marks.items()
            for reason in score.review_reasons
        ]
        return [*map(str, filter(None, [self.failure, *self.needs_person])), *item_reasons]

    def to_json(self) -> str:
        text = json.dumps(
            {"version": RESULT_FORMAT_VERSION, **vars(self)},
            default=_encode_value,
            ensure_ascii=False,
        )
        # A student's error message may contain lone surrogates, which UTF-8 cannot encode.
        return text.encode(errors="replace").decode()


def get_result_filename(assignment: str, notebook: str) -> str:
    """Include `notebook` if it differs from `assignment`, which may have several notebooks."""
    return FILE_NAME if notebook == assignment else f"descent-record.{notebook}.json"


def read_result(directory: Path, name: str = FILE_NAME) -> GradingResult | None:
    """Return the result in an autograded `directory`; None if it is missing or corrupt."""
    path = directory / name
    try:
        data = json.loads(path.read_bytes())
        if (version := data.pop("version")) > RESULT_FORMAT_VERSION:
            raise UserError(f"A newer Descent wrote {path}; upgrade the package.")
        if version == 1:
            data = migrate_format_1(data)
        decoded_fields: dict[str, Any] = {
            "marks": {id: _decode_item_score(score) for id, score in data["marks"].items()},
            "repairs": tuple(map(_decode_reason, data["repairs"])),
            "needs_person": tuple(map(_decode_reason, data["needs_person"])),
            "failure": data["failure"] and _decode_reason(data["failure"]),
        }
        return GradingResult(**data | decoded_fields)
    except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
        # The next grading run rewrites a corrupt result.
        return None


def read_results(autograded_directory: Path, lesson: str) -> dict[str, GradingResult]:
    """Return the results of `lesson` by student id, assuming nbgrader's default layout."""
    results = (
        read_result(directory / lesson) for directory in sorted(autograded_directory.glob("*/"))
    )
    return {result.student: result for result in results if result}


def _encode_value(value: object) -> object:
    """Encode `value` for JSON. Fractions and arrays in counterexamples become strings."""
    if isinstance(value, Verdict):
        return {_STORED_VERDICT_KEYS.get(name, name): item for name, item in vars(value).items()}
    if isinstance(value, ItemScore | EarlierMarking):
        return vars(value)
    if isinstance(value, Reason):
        fields = {"code": value.code, "parameters": dict(value.parameters), "causes": value.causes}
        return {name: item for name, item in fields.items() if item}
    try:
        return dict(value) if isinstance(value, Mapping) else str(value)
    except ValueError:  # an integer beyond `sys.get_int_max_str_digits()`
        return "..."


def _decode_item_score(data: dict[str, Any]) -> ItemScore:
    reason, marking = data["needs_person"], data.get("earlier_marking")
    decoded_fields: dict[str, Any] = {
        "verdict": _decode_verdict(data["verdict"]),
        "needs_person": reason and _decode_reason(reason),
        "earlier_marking": marking and EarlierMarking(**marking),
    }
    return ItemScore(**data | decoded_fields)


def _decode_reason(data: dict[str, Any]) -> Reason:
    causes = tuple(map(_decode_reason, data.get("causes", ())))
    return Reason(data["code"], causes=causes).with_parameters(**data.get("parameters", {}))


def _decode_verdict(data: dict[str, Any]) -> Verdict:
    parts = {name: _decode_verdict(part) for name, part in data["parts"].items()}
    fields = {_VERDICT_FIELDS.get(key, key): value for key, value in data.items()}
    return replace(Verdict(**fields), parts=parts)
