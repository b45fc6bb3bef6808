"""Turn observations into scores. No student code runs here."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from course_lib.language import N_, _, use_language
from descent_grader.grading.execution_plan import ExecutionPlan
from descent_grader.questions.base import Observation
from descent_grader.questions.exercise import Exercise
from descent_grader.questions.variants import normalize_student_id
from descent_grader.reasons import Reason, create_reason
from descent_grader.result_store import ItemScore
from descent_grader.runtime.display import ExerciseScore
from descent_grader.sandbox import Outcome, StepResult
from descent_grader.shared_cache import compute_digest, compute_once
from descent_grader.submissions.answer_extraction import ExtractedAnswers
from descent_grader.submissions.assignment import AssignmentSpec, GradedItem
from descent_grader.verdict import Verdict, format_code_span

MAX_ANSWER_CHARS = 20_000
MAX_CACHED_VERDICTS = 4096
TERMINATION_MESSAGES = {
    Outcome.OUT_OF_CPU: N_("Your code was stopped: it ran for too long. Does every loop end?"),
    Outcome.OUT_OF_TIME: N_("Your code was stopped: it waited for too long."),
    Outcome.OUT_OF_MEMORY: N_("Your code was stopped: it used too much memory."),
    Outcome.CRASHED: N_("Your code ended or crashed Python."),
}
_LOCATION_KEYS = ("at", "returned_at", "changed_at", "text")


@dataclass(frozen=True)
class NotebookExecution:
    """One execution, in which `course_lib.given` returned the variant of `student_id`."""

    answers: ExtractedAnswers
    plan: ExecutionPlan
    student_id: str
    steps: Sequence[StepResult]


class Scorer:
    """Scores one assignment, with a cache of verdicts: many answers are identical."""

    def __init__(self, assignment: AssignmentSpec) -> None:
        self.assignment = assignment
        self._verdicts: dict[str, tuple[Verdict, str]] = {}

    def score_item(
        self, execution: NotebookExecution, item: GradedItem, student_id: str
    ) -> ItemScore:
        """Score what `execution` observed of `item` against the variant of `student_id`."""
        answers = execution.answers
        with use_language(answers.language):
            if item.kind == "checked":
                score = self._score_checked_item(execution, item, student_id)
            elif item.kind == "assertion":
                score = _score_assertion(execution, item)
            else:
                score = _score_manual_item(answers, item)
        if not item.max_points:
            score = replace(score, points=0.0, needs_person=None)
        answer = answers.get_answer_text(item)[:MAX_ANSWER_CHARS]
        return replace(score, answer=answer, answer_hash=answers.hash_answer(item))

    def _score_checked_item(
        self, execution: NotebookExecution, item: GradedItem, student_id: str
    ) -> ItemScore:
        assert item.exercise
        observation_steps = [
            execution.steps[index] for index in execution.plan.observation_steps[item.id]
        ]
        step_indices = [
            execution.plan.cell_steps[cell]
            for cell in execution.answers.answer_cells[item.id]
            if cell in execution.plan.cell_steps
        ]
        failed_steps = [
            execution.steps[index]
            for index in step_indices
            if execution.steps[index].outcome != Outcome.OK
        ]
        if observation_steps[0].outcome in TERMINATION_MESSAGES:
            verdict, behaviour = (
                _create_termination_verdict(observation_steps[0]),
                observation_steps[0].outcome.value,
            )
        elif (
            observation_steps[0].outcome != Outcome.OK or not observation_steps[0].observation_json
        ):
            return _create_undecided_score(item, explain_step(observation_steps[0], "not-observed"))
        else:
            verdict, behaviour = self._decide_verdict(
                item.exercise, observation_steps, student_id, execution.answers.language
            )

        reason = None
        if verdict.status == "undecided":
            reason = create_reason("undecided")
        elif any(part.mistake == "public-probes-only" for part in verdict.parts.values()):
            reason = create_reason("public-probes-only")
        if verdict.credit and item.id in execution.plan.reference_dependent_items:
            verdict, behaviour = _create_reference_verdict(item.exercise), "calls-reference"
            reason = create_reason("reads-declaration")
        if failed_steps and any(part.status == "unanswered" for part in verdict.parts.values()):
            verdict = _attach_cell_error(verdict, failed_steps[-1])
            if verdict.status == "undecided":
                reason = reason or create_reason("not-run")
            behaviour = _hash_json(
                (behaviour, failed_steps[-1].outcome.value, failed_steps[-1].error_name)
            )
        points = (
            None
            if verdict.status == "undecided"
            else ExerciseScore(verdict, item.max_points).earned_points
        )
        return ItemScore(verdict, points, item.max_points, behaviour=behaviour, needs_person=reason)

    def _decide_verdict(
        self,
        exercise: Exercise,
        observation_steps: Sequence[StepResult],
        student_id: str,
        language: str,
    ) -> tuple[Verdict, str]:
        parameters = exercise.select_variant(student_id)
        observation_json = "\n".join(
            observation_step.observation_json or "" for observation_step in observation_steps
        )
        variant_key = (
            normalize_student_id(student_id)
            if self.assignment.own_variant_only
            else exercise.variant_pool.index(parameters)
        )

        def decide_verdict() -> tuple[Verdict, str]:
            observation = _merge_observations(
                exercise, [observation_step.observation for observation_step in observation_steps]
            )
            verdict = exercise.decide_verdict(observation, parameters, self.assignment.secret_seed)
            incorrect_parts = {
                part.name: verdict.parts[part.name].read_as
                or [observation.get(name) for name in part.names]
                for part in exercise.parts
                if verdict.parts[part.name].status != "right"
            }
            variant = repr(parameters) if incorrect_parts else None
            return verdict, _hash_json((variant, _normalize_observation(incorrect_parts)))

        key = compute_digest([exercise.id, variant_key, language, observation_json])
        entry = self._verdicts.pop(key, None) or compute_once(key, decide_verdict)
        self._verdicts[key] = entry
        if len(self._verdicts) > MAX_CACHED_VERDICTS:
            del self._verdicts[next(iter(self._verdicts))]  # the least recently used
        return entry


def _merge_observations(exercise: Exercise, observations: Sequence[Any]) -> Observation:
    """Return the first observation, with blank parts filled from the later ones."""
    observation, *later_observations = (
        candidate if isinstance(candidate, dict) else {} for candidate in observations
    )
    for part in exercise.parts if later_observations else ():
        try:
            first_answered = next(
                (
                    candidate
                    for candidate in (observation, *later_observations)
                    if not part.check_unanswered(candidate)
                ),
                observation,
            )
        except Exception:
            continue  # malformed observation; `decide_verdict` reports it
        observation = observation | {
            name: first_answered[name] for name in part.names if name in first_answered
        }
    return observation


def _create_undecided_score(item: GradedItem, reason: Reason) -> ItemScore:
    return ItemScore(Verdict("undecided"), None, item.max_points, needs_person=reason)


def explain_step(step: StepResult, code: str) -> Reason:
    if step.outcome == Outcome.NOT_RUN:
        return create_reason("not-run")
    return create_reason(code, error=_describe_failure(step))


def _describe_failure(step: StepResult) -> str:
    return ": ".join(filter(None, (step.error_name, step.error_message[:200]))) or "no reply"


def _create_reference_verdict(exercise: Exercise) -> Verdict:
    verdict = Verdict(
        "wrong", exercise.get_mistake_message("calls-reference"), mistake="calls-reference"
    )
    return replace(verdict, parts={part.name: verdict for part in exercise.parts})


def _create_termination_verdict(step: StepResult) -> Verdict:
    return Verdict("wrong", _(TERMINATION_MESSAGES[step.outcome]))


def _attach_cell_error(verdict: Verdict, step: StepResult) -> Verdict:
    """Add the error of `step` to `verdict`: an answer whose cell failed is not blank."""
    if step.outcome == Outcome.NOT_RUN:
        return Verdict("undecided")
    if step.outcome in TERMINATION_MESSAGES:
        message = _create_termination_verdict(step).message
    else:
        message = _("The answer cell stopped at line {line}: {error}")
        message = message.format(
            line=step.line or 1, error=format_code_span(_describe_failure(step))
        )
    if verdict.status != "unanswered":
        return replace(verdict, message=f"{verdict.message}\n\n{message}")
    is_syntax_error = step.error_name in ("SyntaxError", "IndentationError", "TabError")
    return replace(verdict, status="unreadable" if is_syntax_error else "wrong", message=message)


def _score_manual_item(answers: ExtractedAnswers, item: GradedItem) -> ItemScore:
    warning = answers.blank_answer_warnings.get(item.id)
    if item.kind == "written" and not answers.answer_cells[item.id] and not warning:
        return ItemScore(Verdict("unanswered"), 0.0, item.max_points, written=True)
    return ItemScore(
        Verdict("undecided"), None, item.max_points, written=True, needs_person=warning
    )


def _score_assertion(execution: NotebookExecution, item: GradedItem) -> ItemScore:
    """Score an nbgrader test cell: full points unless it raises or evaluates to a score."""
    index = execution.plan.observation_steps[item.id][0]
    test_step, observation = execution.steps[index - 1], execution.steps[index].observation
    if test_step.outcome == Outcome.NOT_RUN:
        return ItemScore(
            Verdict("undecided"),
            None,
            item.max_points,
            needs_person=create_reason("not-run"),
        )
    if test_step.outcome != Outcome.OK:
        # Omit the error message, which could quote a hidden test.
        failure = Verdict("wrong", format_code_span(test_step.error_name))
        verdict = (
            _create_termination_verdict(test_step)
            if test_step.outcome in TERMINATION_MESSAGES
            else failure
        )
        return ItemScore(verdict, 0.0, item.max_points, behaviour=_hash_json(test_step.error_name))
    match observation:
        case {"_": {"value": int(value) | float(value)}} if not isinstance(value, bool):
            if not 0 <= value <= item.max_points:
                reason = create_reason("invalid-test-score")
                return ItemScore(Verdict("undecided"), None, item.max_points, needs_person=reason)
            if value < item.max_points:
                verdict = Verdict(
                    "partial" if value else "wrong", credit_fraction=value / item.max_points
                )
                return ItemScore(
                    verdict, float(value), item.max_points, behaviour=_hash_json(value)
                )
    return ItemScore(Verdict("right"), item.max_points, item.max_points)


def _normalize_observation(value: Any, depth: int = 0) -> Any:
    """Drop line numbers, messages and rounding error, so that equivalent answers are equal."""
    if depth > 20:
        return None
    if isinstance(value, list):
        return [_normalize_observation(element, depth + 1) for element in value]
    if isinstance(value, Mapping):
        return {
            key: key == "endless" or _normalize_observation(element, depth + 1)
            for key, element in value.items()
            if depth == 0 or key not in _LOCATION_KEYS
        }
    if isinstance(value, int | float) and abs(value) < 1e300:
        return f"{value:.7g}" if abs(value) > 1e-11 else "0"
    return value


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
