"""Find signs of copying for the class report, in time linear in the class size.

Answers are compared as token sequences, so spacing, comments and the kind of quote do not matter.
Honest students often write the same code, so it counts only if almost nobody else wrote it, and
one match is listed only if it is very long. Otherwise two students must share more rare answers
than chance explains, given how often the rest of the class coincides on those exercises.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb, prod
from typing import Literal

from course_lib.language import LANGUAGES
from descent_grader.questions.variants import normalize_student_id
from descent_grader.reports.assignment_results import AssignmentResults, get_descent_metadata
from descent_grader.result_store import GradingResult, ItemScore

LONG_TOKEN_COUNT = 40
CONCLUSIVE_CODE_TOKEN_COUNT = 250
CONCLUSIVE_PROSE_TOKEN_COUNT = 50
MAX_RARE_STUDENT_COUNT = 5
MIN_PAIR_EVIDENCE = 2
MAX_CHANCE_PAIRS = 0.01
"""A pair is listed if at most this many in the class are expected to share as much by chance."""
MIN_SOLUTION_MATCHES = 3
MIN_NOTEBOOK_ANSWERS = 3
MIN_NOTEBOOK_TOKEN_COUNT = 80

_TOKEN = re.compile(r"[A-Za-z]+|[0-9]+|\S")
_COMMENT_OR_QUOTE = re.compile(r"""#.*|(?:\br)?["']+""")


@dataclass(frozen=True)
class Answer:
    exercise_id: str
    text: str
    """The tokens, joined by spaces."""
    token_count: int
    """Without the tokens of the stub."""
    is_conclusive: bool
    """Too long to be written twice by chance, or it holds a pasted picture."""
    is_prose: bool


@dataclass(frozen=True)
class Match:
    kind: Literal["notebook", "long", "wrong"]
    exercise_id: str
    """Empty for the kind "notebook", in which all answers are equal."""
    students: tuple[str, ...]


@dataclass(frozen=True)
class CopyingSigns:
    solution_matches: Mapping[str, Sequence[str]]
    """By student id, the exercises whose answer equals the worked solution."""
    groups: Sequence[Sequence[Match]]
    """The matches between classmates. No student is in two groups."""
    classmate_ids: Mapping[str, str]
    """By student id, the classmate whose id is typed in the notebook."""

    @property
    def students(self) -> set[str]:
        grouped = (id for group in self.groups for match in group for id in match.students)
        return {*self.solution_matches, *self.classmate_ids, *grouped}


def find_copying_signs(
    assignment: AssignmentResults, results: Mapping[str, GradingResult]
) -> CopyingSigns:
    stub_lengths = {
        id: 0 if exercise.written_part else len(_tokenize(exercise.format_stub(), False))
        for id, exercise in assignment.exercises.items()
    }

    def create_answer(id: str, source: str, is_prose: bool) -> Answer:
        tokens = _tokenize(source, is_prose)
        count = len(tokens) - stub_lengths.get(id, 0)
        limit = CONCLUSIVE_PROSE_TOKEN_COUNT if is_prose else CONCLUSIVE_CODE_TOKEN_COUNT
        has_picture = "(attachment:picture-" in source
        return Answer(id, " ".join(tokens), count, count >= limit or has_picture, is_prose)

    solutions = {create_answer(*solution) for solution in _read_solutions(assignment)}
    answers_by_student = {
        student: {
            create_answer(id, score.answer, score.written): score
            for id, score in result.marks.items()
            if score.answer and score.verdict.status != "unanswered"
        }
        for student, result in results.items()
    }
    students_by_answer: defaultdict[Answer, list[str]] = defaultdict(list)
    for student, answers in answers_by_student.items():
        for answer in answers:
            students_by_answer[answer].append(student)
    common_code = {
        answer
        for answer, students in students_by_answer.items()
        if len(students) > MAX_RARE_STUDENT_COUNT and not answer.is_prose
    }
    solution_matches = {
        student: exercise_ids
        for student, answers in answers_by_student.items()
        if (exercise_ids := _match_solutions(answers, solutions, common_code))
    }
    ids = {normalize_student_id(id): id for id in (*assignment.student_names, *results)}
    classmate_ids = {
        student: ids[typed_id]
        for student, result in results.items()
        if (typed_id := normalize_student_id(result.typed_id)) in ids
        and typed_id != normalize_student_id(student)
    }
    shared_answers = {
        answer: tuple(students)
        for answer, students in students_by_answer.items()
        if len(students) > 1 and answer not in solutions and answer not in common_code
    }
    matches = [
        *_match_notebooks(answers_by_student, solutions),
        *(
            Match("long", answer.exercise_id, students)
            for answer, students in shared_answers.items()
            if answer.is_conclusive
        ),
        *_match_pairs(_list_rare_evidence(answers_by_student, shared_answers), len(results)),
    ]
    return CopyingSigns(solution_matches, _group_matches(matches), classmate_ids)


def _tokenize(source: str, is_prose: bool) -> list[str]:
    return _TOKEN.findall(source.casefold() if is_prose else _COMMENT_OR_QUOTE.sub(" ", source))


def _read_solutions(assignment: AssignmentResults) -> Iterator[tuple[str, str, bool]]:
    """Yield (exercise id, source, is prose) from the course's notebooks and the shipped ones."""
    course, name = assignment.course, assignment.name
    shipped = (course.catalog.solution_directory / each / f"{name}.ipynb" for each in LANGUAGES)
    own = (course.get_source_notebook_path(name), course.get_solved_notebook_path(name))
    for path in (*own, *shipped):
        for cell in json.loads(path.read_bytes())["cells"] if path.is_file() else ():
            metadata, source = get_descent_metadata(cell), "".join(cell["source"])
            if metadata.get("role") == "answer" and source != metadata.get("stub"):
                yield metadata["exercise"], source, cell["cell_type"] == "markdown"


def _is_substantial(answers: Collection[Answer]) -> bool:
    token_count = sum(answer.token_count for answer in answers)
    return len(answers) >= MIN_NOTEBOOK_ANSWERS and token_count >= MIN_NOTEBOOK_TOKEN_COUNT


def _match_solutions(
    answers: Collection[Answer], solutions: Collection[Answer], common_code: Collection[Answer]
) -> list[str]:
    equal = [answer for answer in answers if answer in solutions]
    if len(equal) == len(answers) and _is_substantial(answers):
        return [answer.exercise_id for answer in equal]
    rare = [answer for answer in equal if answer not in common_code]
    long = [each for each in rare if each.token_count >= LONG_TOKEN_COUNT or each.is_conclusive]
    is_listed = len(long) >= MIN_SOLUTION_MATCHES or any(each.is_conclusive for each in long)
    return [answer.exercise_id for answer in long] if is_listed else []


def _match_notebooks(
    answers_by_student: Mapping[str, Collection[Answer]], solutions: Collection[Answer]
) -> list[Match]:
    students_by_notebook: defaultdict[frozenset[Answer], list[str]] = defaultdict(list)
    for student, answers in answers_by_student.items():
        if _is_substantial(answers) and any(answer not in solutions for answer in answers):
            students_by_notebook[frozenset(answers)].append(student)
    return [Match("notebook", "", tuple(ids)) for ids in students_by_notebook.values() if ids[1:]]


def _list_rare_evidence(
    answers_by_student: Mapping[str, Mapping[Answer, ItemScore]],
    shared_answers: Mapping[Answer, tuple[str, ...]],
) -> list[Match]:
    """Return a match for each rare answer that is long, and for each with a rare error."""
    behaviour_counts = Counter(
        (answer.exercise_id, score.behaviour)
        for answers in answers_by_student.values()
        for answer, score in answers.items()
    )
    evidence = []
    for answer, students in shared_answers.items():
        if len(students) > MAX_RARE_STUDENT_COUNT:  # which also bounds the number of pairs
            continue
        if answer.is_conclusive or answer.token_count >= LONG_TOKEN_COUNT:
            evidence.append(Match("long", answer.exercise_id, students))
        scores = [answers_by_student[id][answer] for id in students]
        behaviours = {(answer.exercise_id, score.behaviour) for score in scores}
        # An error that others make in other words is not rare.
        is_rare = sum(behaviour_counts[each] for each in behaviours) == len(students)
        if is_rare and all(map(_is_unexplained, scores)):
            evidence.append(Match("wrong", answer.exercise_id, students))
    return evidence


def _match_pairs(evidence: Sequence[Match], student_count: int) -> Iterator[Match]:
    """Yield the evidence of each pair of students that is unlikely to share it by chance."""
    pair_counts: Counter[tuple[str, str]] = Counter()
    evidence_by_pair: defaultdict[tuple[str, str], list[Match]] = defaultdict(list)
    for match in evidence:
        for pair in combinations(match.students, 2):
            pair_counts[match.kind, match.exercise_id] += 1
            evidence_by_pair[pair].append(match)
    class_pair_count = comb(student_count, 2)
    for pair, matches in evidence_by_pair.items():
        # The share of the other pairs that coincide on an exercise estimates that chance.
        probabilities = {
            match.exercise_id: (
                pair_counts[match.kind, match.exercise_id] - comb(len(match.students), 2)
            )
            / class_pair_count
            for match in matches  # for one answer, "wrong" comes last and replaces "long"
        }
        expected_pair_count = class_pair_count * prod(probabilities.values())
        if len(matches) >= MIN_PAIR_EVIDENCE and expected_pair_count <= MAX_CHANCE_PAIRS:
            yield from (Match(match.kind, match.exercise_id, pair) for match in matches)


def _is_unexplained(score: ItemScore) -> bool:
    """Return True for a wrong answer that is none of the known mistakes, which many make."""
    return score.verdict.status in ("wrong", "partial", "unreadable") and not score.verdict.mistake


def _group_matches(matches: Sequence[Match]) -> list[list[Match]]:
    """Return the connected components, with the matches that a larger one implies removed."""
    parents: dict[str, str] = {}

    def find_root(student: str) -> str:
        while (parent := parents.setdefault(student, student)) != student:
            parents[student] = parents[parent]
            student = parents[student]
        return student

    for match in matches:
        for student in match.students[1:]:
            parents[find_root(student)] = find_root(match.students[0])
    groups: defaultdict[str, list[Match]] = defaultdict(list)
    for match in _remove_implied_matches(matches):
        groups[find_root(match.students[0])].append(match)
    return sorted(groups.values(), key=lambda group: -len(group))


def _remove_implied_matches(matches: Iterable[Match]) -> Iterator[Match]:
    """`matches` has each match of a whole group of students before those of its pairs."""
    covering: dict[tuple[str, str, str], Match] = {}
    for match in matches:
        keys = [(match.kind, match.exercise_id, student) for student in match.students]
        if keys[0] not in covering or any(covering.get(k) is not covering[keys[0]] for k in keys):
            covering |= {key: match for key in keys if key not in covering}
            yield match
