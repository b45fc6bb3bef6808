"""Results that grading processes share."""

import sys
from dataclasses import dataclass

import pytest

from descent_grader import shared_cache
from descent_grader.formulas import compare
from descent_grader.formulas.claims import judge_in_domain
from descent_grader.shared_cache import SharedCache, compute_digest, share_results

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux grades in forks")


@dataclass(frozen=True)
class Pair:
    left: object
    right: object


class Quotient(Pair):
    pass


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_cache, "MIN_SECONDS_TO_SHARE", 0)
    monkeypatch.setattr(shared_cache, "_cache", SharedCache(tmp_path))
    return tmp_path


def test_different_contents_have_different_digests():
    values = [1, 1.0, True, "1", [1], {1}, {1: 1}, [[1, 1]], ["a", "b"], ["a','b"], None, "\ud800"]
    values += [Pair(1, 2), Pair(2, 1), Quotient(1, 2), [1, 2]]
    assert len(set(map(compute_digest, values))) == len(values)
    assert compute_digest({8, 0}) == compute_digest({0, 8})
    with pytest.raises(TypeError):
        compute_digest([len])


def test_equal_arguments_are_computed_once(cache_directory):
    calls = []
    record_call = share_results(lambda value: calls.append(value) or len(calls))
    assert [record_call(Pair(1, right)) for right in (2, 3, 2)] == [1, 2, 1]


def test_unshareable_arguments_and_values_are_computed(cache_directory):
    assert share_results(lambda function: function("ab"))(len) == 2
    assert share_results(lambda: (number for number in [7]))().send(None) == 7


def test_shared_judgements_give_equal_verdicts(cache_directory):
    questions = [("sqrt(x^2)", "x", assume) for assume in (["x > 0"], ["x < 1"])]
    verdicts = []
    for _ in range(2):
        judge_in_domain.cache_clear()
        verdicts.append([compare(*question) for question in questions])
    assert [verdict.status for verdict in verdicts[0]] == ["right", "wrong"]
    assert verdicts[0] == verdicts[1]
    assert len(list(cache_directory.iterdir())) > 1
