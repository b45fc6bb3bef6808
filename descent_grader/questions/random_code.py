"""A part whose answer is a randomized function, judged by the distribution of its results."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from course_lib.language import _
from descent_grader.observation.execution import Arguments, VariableRequest, record_call
from descent_grader.observation.random_draws import RandomDraws
from descent_grader.observation.serialization import deserialize_value, to_float_array
from descent_grader.questions import code_feedback
from descent_grader.questions.base import get_unique_mistake
from descent_grader.questions.code import (
    CallRecord,
    Code,
    Function,
    bind_variant,
    generate_test_inputs,
)
from descent_grader.questions.frequency_test import (
    Distribution,
    FloatArray,
    are_samples_similar,
    find_rows,
)
from descent_grader.questions.variants import Given
from descent_grader.verdict import Verdict, is_reference_concealed

SIGNIFICANCE = 1e-9
"""The upper bound on the probability that a part rejects a valid function."""
HIDDEN_DRAW_COUNT = 16
SCREENING_DRAW_COUNT = 24
MAX_RESULT_COUNT = 2000


@dataclass(frozen=True, eq=False)
class RandomCode(Code):
    """The last parameter of `reference` is `rng`, a NumPy generator, which `probes` omit."""

    distributions: Sequence[Callable[..., Iterable[Any]]] = field(kw_only=True)
    """The accepted distributions. Each takes a test input and lists equally likely results."""
    normalize: Callable[[FloatArray], Any] = field(default=np.asarray, kw_only=True)
    """Maps equivalent results to one value: `np.sort` if their order is irrelevant."""
    draw_count: int = field(default=1000, kw_only=True)
    """The number of calls for each public test input."""

    def __post_init__(self) -> None:
        if self.parameters[-1:] != ["rng"]:
            raise ValueError(f"{self.name}: the last parameter of reference must be rng")
        if self.accept or self.derived_mistakes:
            raise ValueError(f"{self.name}: RandomCode takes neither accept nor derived_mistakes")
        if not self.distributions or self.draw_count < 100:
            raise ValueError(f"{self.name}: needs a distribution, and draw_count of 100 or more")

    def format_instructions(self) -> str:
        return _(
            "`rng` is a NumPy random generator. Take all your randomness from it, in any way you "
            "like: the check calls your function many times and looks at how often each result "
            "occurs."
        )

    def build_variable_requests(self, secret: int | None) -> tuple[VariableRequest, ...]:
        return (VariableRequest(self.name, [case.call for case in _build_cases(self, secret)]),)

    def find_reference_errors(self, given: Given) -> Iterator[str]:
        for case in _build_cases(self, None):
            if not _is_accepted(case, _record_draws(case, self.reference, given), given):
                yield f"the reference of {self.name} has none of its distributions"
                return

    def _judge_calls(self, observed: CallRecord, given: Given, secret: int | None) -> Verdict:
        records = dict(zip(_build_cases(self, secret), observed["calls"], strict=True))
        failed = {case for case, each in records.items() if not _is_accepted(case, each, given)}
        if not failed:
            return Verdict("right")
        # Feedback uses only the public test inputs, so that it cannot leak the hidden ones.
        records = {case: records[case] for case in _build_cases(self, None)}
        if failed.isdisjoint(records):
            return Verdict("wrong", mistake="public-probes-only")
        results = {
            case: _build_probe_result(case, record, given)
            for case, record in records.items()
            if case in failed
        }
        mistake = None
        if not any("error" in each or "changed" in each for each in records.values()):
            if not all(each["reproducible"] for each in records.values()):
                return Verdict("wrong", mistake="other-randomness")
            if all(len(each["results"]) == 1 for each in records.values()) and all(
                _get_sample(case, each, given) is not None for case, each in records.items()
            ):
                return Verdict("wrong", mistake="constant-result")
            # A failed case rules out most mistakes after a few draws.
            cases = sorted(records, key=lambda case: case not in failed)
            mistake = get_unique_mistake(
                code
                for code, function in self.mistakes.items()
                if all(_matches_mistake(case, records[case], function, given) for case in cases)
            )
        if invalid_results := [result for result in results.values() if not result.passed]:
            return code_feedback.report_failure(
                invalid_results, observed, mistake, False, list(vars(given))
            )
        case = next(iter(results))
        message = _describe_bias(case, results[case], given)
        return Verdict("wrong", message, mistake=mistake)


@dataclass(frozen=True, eq=False)
class _TestCase:
    part: RandomCode
    arguments: Arguments
    draws: RandomDraws
    significance: float | None = None
    """None if only the possibility of each result is tested, and not its frequency."""

    @property
    def call(self) -> Arguments:
        return (*self.arguments, self.draws)


@lru_cache(maxsize=4096)
def _build_cases(part: RandomCode, secret: int | None) -> tuple[_TestCase, ...]:
    """Frequencies are tested with public seeds only, so that grading repeats the self-check."""
    public_inputs = generate_test_inputs(part, None)
    if secret is not None:
        hidden_inputs = generate_test_inputs(part, secret)[len(public_inputs) :]
        return _build_cases(part, None) + tuple(
            _TestCase(part, arguments, RandomDraws(seed, HIDDEN_DRAW_COUNT))
            for seed, arguments in enumerate(hidden_inputs, len(public_inputs))
        )
    significance = SIGNIFICANCE / len(public_inputs)
    return (
        # The first test input runs under a profiler, which would slow down every draw.
        _TestCase(part, public_inputs[0], RandomDraws(0, 1)),
        *(
            _TestCase(part, arguments, RandomDraws(seed, part.draw_count), significance)
            for seed, arguments in enumerate(public_inputs)
        ),
    )


@lru_cache(maxsize=4096)
def _build_distributions(
    case: _TestCase, given: Given
) -> tuple[tuple[int, ...], list[Distribution]]:
    """Return the shape of a result, and the distributions that have a result for `case`."""
    shape, distributions = (), []
    for list_results in case.part.distributions:
        iterable = bind_variant(list_results, given)(*case.arguments)
        results = [np.asarray(x, float) for x in itertools.islice(iterable, MAX_RESULT_COUNT + 1)]
        if len(results) > MAX_RESULT_COUNT:
            raise ValueError(
                f"{case.part.name}: a distribution has over {MAX_RESULT_COUNT} results"
            )
        if results:
            shape = results[0].shape
            rows = np.array([np.ravel(case.part.normalize(result)) for result in results])
            distributions.append(Distribution.from_results(rows))
    if not distributions:
        raise ValueError(f"{case.part.name}: no distribution has a result for a test input")
    return shape, distributions


@lru_cache(maxsize=4096)
def _record_draws(case: _TestCase, function: Function, given: Given) -> CallRecord:
    return record_call(bind_variant(function, given), case.call)


def _get_sample(case: _TestCase, record: CallRecord, given: Given) -> FloatArray | None:
    """Return the normalized `record["results"]` as rows, or None if one has the wrong shape."""
    if "results" not in record or len(record["indices"]) != case.draws.count:
        return None
    shape, rows = _build_distributions(case, given)[0], []
    # Usually every result is a plain array, and one conversion serves for all.
    if (arrays := to_float_array(record["results"])) is not None and arrays.shape[1:] == shape:
        return np.array([case.part.normalize(each[...]) for each in arrays]).reshape(
            len(arrays), -1
        )
    for result in record["results"]:
        value = deserialize_value(result)
        array = to_float_array(list(value) if isinstance(value, frozenset) else value)
        if array is None or not (array.shape == shape or array.size == 1 == np.prod(shape)):
            return None
        rows.append(np.ravel(case.part.normalize(array.reshape(shape))))
    return np.array(rows)


def _is_accepted(case: _TestCase, record: CallRecord, given: Given) -> bool:
    rows = _get_sample(case, record, given)
    if rows is None or "changed" in record or not record["reproducible"]:
        return False
    for distribution in _build_distributions(case, given)[1]:
        sample = find_rows(rows, distribution.outcomes)[record["indices"]]
        if sample.min() >= 0 and (
            case.significance is None or distribution.is_consistent_with(sample, case.significance)
        ):
            return True
    return False


def _matches_mistake(case: _TestCase, record: CallRecord, mistake: Function, given: Given) -> bool:
    if case.significance is None:
        return True
    is_accepted = _is_accepted(case, record, given)
    if not is_accepted and _has_other_results(case, record, mistake, given):
        return False
    mistake_record = _record_draws(case, mistake, given)
    if is_accepted != _is_accepted(case, mistake_record, given):
        return False
    rows, mistake_rows = (_get_sample(case, each, given) for each in (record, mistake_record))
    if is_accepted or rows is None or mistake_rows is None:
        return is_accepted
    return are_samples_similar(rows[record["indices"]], mistake_rows[mistake_record["indices"]])


def _has_other_results(
    case: _TestCase, record: CallRecord, mistake: Function, given: Given
) -> bool:
    """Return True if most of the first few results of `mistake` never occur in `record`."""
    short_case = _shorten_case(case)
    mistake_record = _record_draws(short_case, mistake, given)
    rows = _get_sample(case, record, given)
    mistake_rows = _get_sample(short_case, mistake_record, given)
    # With this few distinct results, a new one has a probability of under about 1/10.
    if rows is None or mistake_rows is None or len(rows) > case.draws.count / 10:
        return False
    return bool(np.mean(find_rows(mistake_rows, rows)[mistake_record["indices"]] < 0) > 0.5)


@lru_cache(maxsize=4096)
def _shorten_case(case: _TestCase) -> _TestCase:
    return replace(case, draws=replace(case.draws, count=SCREENING_DRAW_COUNT))


def _build_probe_result(
    case: _TestCase, record: CallRecord, given: Given
) -> code_feedback.ProbeResult:
    """Put an impossible result, if any, in `value`. `passed` is True if there is none."""
    distributions = _build_distributions(case, given)[1]
    outcomes = np.vstack([distribution.outcomes for distribution in distributions])
    result = code_feedback.ProbeResult(
        dict(zip(case.part.parameters, case.arguments, strict=False)),
        record,
        {"value": _record_draws(_shorten_case(case), case.part.reference, given)["value"]},
        passed="error" not in record and "changed" not in record,
    )
    for value in record.get("results", ()):
        single_draw = {"results": [value], "indices": [0] * case.draws.count}
        rows = _get_sample(case, single_draw, given)
        if rows is None or find_rows(rows, outcomes)[0] < 0:
            return replace(result, record={**record, "value": value}, passed=False)
    return result


def _describe_bias(case: _TestCase, result: code_feedback.ProbeResult, given: Given) -> str:
    """Describe the outcome whose count deviates most from the nearest accepted distribution."""
    message = _("For {call}, your results do not occur with the right frequencies.")
    message = message.format(call=result.format_call())
    rows = _get_sample(case, result.record, given)
    if rows is None or is_reference_concealed():
        return message
    deviations = []
    for distribution in _build_distributions(case, given)[1]:
        sample = find_rows(rows, distribution.outcomes)[result.record["indices"]]
        if sample.min() >= 0:
            expected = len(sample) * distribution.probabilities
            counts = np.bincount(sample, minlength=len(expected))
            scores = (counts - expected) ** 2 / (counts + expected)
            i = scores.argmax()
            deviations.append(
                (scores[i], distribution.outcomes[i].tolist(), counts[i], expected[i])
            )
    if not deviations or min(deviations)[0] < 4:
        return message
    _score, outcome, count, expected_count = min(deviations)
    detail = _(
        "In {total} calls, the result {value} occurred {count} times; about {expected} were "
        "expected."
    ).format(
        total=case.draws.count,
        value="`" + ", ".join(f"{entry:.6g}" for entry in outcome) + "`",
        count=count,
        expected=round(expected_count),
    )
    return f"{message} {detail}"
