"""Totals, category percentages and the final grade. No function here performs I/O."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import fmean

from descent_grader.config.categories import Category
from descent_grader.errors import UserError
from descent_grader.gradebook.grade_status import GradeStatus, GradingStage, round_points

type Aggregate = float | GradingStage | None
"""A number; or the stage that blocks it; or None if no assignment counts."""

_NOT_SUBMITTED = GradeStatus(is_submitted=False)
_BLOCKING_STAGES = (GradingStage.NOT_GRADED, GradingStage.NEEDS_MANUAL_GRADE, GradingStage.HELD)


@dataclass(frozen=True)
class GradeColumn:
    """One assignment's grades for the class."""

    lesson: str
    max_points: float
    statuses: Mapping[str, GradeStatus]
    """By student id, for each student with a submission."""
    excused_ids: Set[str] = frozenset()
    not_due_ids: Set[str] = frozenset()
    """The students with no submission whose deadline or extension is in the future."""
    due_date: datetime | None = None

    @property
    def is_assigned(self) -> bool:
        """A course directory contains every lesson, so only a submission shows that it was set."""
        return bool(self.statuses)

    def get_status(self, student_id: str) -> GradeStatus:
        return self.statuses.get(student_id, _NOT_SUBMITTED)

    def get_display_value(self, student_id: str) -> float | str:
        is_excused = student_id in self.excused_ids
        return "excused" if is_excused else self.get_status(student_id).display_value

    def is_counted(self, student_id: str) -> bool:
        return (
            self.is_assigned
            and student_id not in self.excused_ids
            and student_id not in self.not_due_ids
        )


def resolve_categories(
    categories: Mapping[str, Category], resolve_name: Callable[[str], str]
) -> dict[str, Category]:
    """Return `categories` with full assignment names, each of which may occur once."""
    resolved, category_by_lesson = {}, dict[str, str]()
    for name, category in categories.items():
        try:
            lessons = [*map(resolve_name, category.assignments)]
        except UserError as error:
            raise UserError(f"descent.toml, categories.{name}: {error}") from None
        for lesson in lessons:
            if lesson in category_by_lesson:
                raise UserError(
                    f"descent.toml: {lesson} is in categories.{category_by_lesson[lesson]} "
                    f"and again in categories.{name}."
                )
            category_by_lesson[lesson] = name
        resolved[name] = replace(category, assignments=lessons)
    return resolved


def compute_total(student_id: str, columns: Sequence[GradeColumn]) -> Aggregate:
    statuses = [
        column.get_status(student_id) for column in columns if student_id not in column.excused_ids
    ]
    if stage := _find_blocking_stage(status.stage for status in statuses):
        return stage
    scores = [score for status in statuses if (score := status.score) is not None]
    if not scores:
        return GradingStage.NOT_SUBMITTED if statuses else None
    return round_points(sum(scores))


def compute_category_percentage(
    student_id: str, category: Category, columns: Sequence[GradeColumn]
) -> Aggregate:
    """Return the mean percentage without the `drop_lowest` lowest; one score always remains."""
    counted = [
        (column.get_status(student_id), column.max_points)
        for column in columns
        if column.lesson in category.assignments
        and column.max_points
        and column.is_counted(student_id)
    ]
    if stage := _find_blocking_stage(status.stage for status, _ in counted):
        return stage
    percentages = sorted(100 * (status.score or 0) / max_points for status, max_points in counted)
    drop_count = min(category.drop_lowest, len(percentages) - 1)
    return fmean(percentages[drop_count:]) if percentages else None


def compute_final_grade(percentages: Sequence[Aggregate], weights: Sequence[float]) -> Aggregate:
    """Return the weighted mean of the `percentages` that are not None, at most 100."""
    weighted = [pair for pair in zip(percentages, weights, strict=True) if pair[1]]
    if stage := _find_blocking_stage(percentage for percentage, _ in weighted):
        return stage
    numeric = [(value, weight) for value, weight in weighted if isinstance(value, int | float)]
    if not numeric:
        return None
    return min(100, fmean([value for value, _ in numeric], [weight for _, weight in numeric]))


def _find_blocking_stage(values: Iterable[Aggregate]) -> GradingStage | None:
    distinct_values = {*values}
    return next((stage for stage in _BLOCKING_STAGES if stage in distinct_values), None)
