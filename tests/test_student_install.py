"""The declared dependencies cover every import. `make learn` installs only the group `student`."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
RUNTIME_REQUIREMENTS = [*PYPROJECT["project"]["dependencies"], *EXTRAS["cluster"], *EXTRAS["hub"]]
KERNEL_PACKAGES = ["course_lib", "descent_lessons"] + [
    f"descent_grader/{name}"
    for name in ("formulas", "observation", "plotting", "questions", "runtime")
]
STUDENT_GROUP = PYPROJECT["dependency-groups"]["student"]
STUDENT_SESSION = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))  # Importing these now raises ImportError.

import course_lib
from descent_grader.cli.main import main

assert not main(["learn", sys.argv[1], "--copy-only"])
assert main(["init", sys.argv[1]]) == 1  # an error message, not a traceback
for lesson, exercises in course_lib.exercises.BY_LESSON.items():
    course_lib.start(lesson, lang="zh")
    for exercise in exercises.values():
        if not exercise.written_part:
            answer = exercise.get_reference_answer(exercise.select_variant())
            verdict = course_lib.assess(exercise.id, **answer)
            assert verdict.status != "undecided", (exercise.id, verdict)
course_lib.plots.lesson00.bowl.save(sys.argv[1] + "/figure.png", lang="zh")
"""


def find_required_distributions(requirements):
    pending, visited = list(map(Requirement, requirements)), set()
    while pending:
        requirement = pending.pop()
        for extra in ("", *requirement.extras):
            if (key := (canonicalize_name(requirement.name), extra)) not in visited:
                visited.add(key)
                pending += [
                    child
                    for child in map(Requirement, requires(requirement.name) or ())
                    if not child.marker or child.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in visited}


def find_imported_modules(package_directories):
    """Return the top-level third-party modules, including those of lazy and nested imports."""
    modules = set()
    for directory in package_directories:
        for path in (ROOT / directory).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    modules.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    modules.add(node.module)
    return {name.partition(".")[0] for name in modules} - {*sys.stdlib_module_names, *PACKAGES}


@pytest.mark.parametrize(
    ("package_directories", "requirements"),
    [(PACKAGES, RUNTIME_REQUIREMENTS), (KERNEL_PACKAGES, STUDENT_GROUP)],
    ids=["wheel", "student"],
)
def test_every_import_is_installed_without_the_dev_extra(package_directories, requirements):
    installed, distributions = find_required_distributions(requirements), packages_distributions()
    modules = find_imported_modules(package_directories)
    assert "numpy" in modules
    assert not [
        module
        for module in modules
        if installed.isdisjoint(map(canonicalize_name, distributions[module]))
    ]


def test_the_student_group_is_a_subset_of_the_dependencies():
    dependencies = {Requirement(text).name for text in PYPROJECT["project"]["dependencies"]}
    assert {Requirement(text).name for text in STUDENT_GROUP} < dependencies


def test_lessons_work_with_only_the_student_group(tmp_path):
    installed = {"descent-course", *find_required_distributions(STUDENT_GROUP)}
    absent_modules = [
        module
        for module, distributions in packages_distributions().items()
        if installed.isdisjoint(map(canonicalize_name, distributions))
    ]
    assert "nbgrader" in absent_modules
    subprocess.run([sys.executable, "-c", STUDENT_SESSION, tmp_path, *absent_modules], check=True)
    assert (tmp_path / "figure.png").stat().st_size > 1000
