"""`descent build` in a course: generate `source/` and `release/` from `lessons/` and `[points]`."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from descent_grader.authoring.build_output import (
    find_changed_files,
    raise_if_errors,
    read_optional_file,
    write_files,
)
from descent_grader.authoring.course_sources import (
    generate_assignments,
    is_release_current,
    write_source_notebook,
)
from descent_grader.authoring.lesson_build import LessonBuild, find_custom_lessons, prepare_build
from descent_grader.authoring.notebook_execution import execute_notebook, get_comparison_key
from descent_grader.config.course import SETTINGS_FILE, Course
from descent_grader.errors import UserError
from descent_grader.questions.homework import Homework


def build_course(course: Course, names: Sequence[str] = (), check: bool = False) -> None:
    all_lessons = sorted({*course.list_lessons(), *find_custom_lessons(course)})
    selected_lessons = [lesson for lesson in all_lessons if lesson.startswith(tuple(names) or "")]
    for name in names:
        if not any(lesson.startswith(name) for lesson in all_lessons):
            raise UserError(
                f"No lesson is called {name!r}. This course has: {', '.join(all_lessons)}."
            )
    builds = [prepare_build(course, lesson) for lesson in selected_lessons]
    # Several homeworks may use one family.
    homework_paths = {lesson: course.find_homework_path(lesson) for lesson in all_lessons}
    family_ids = {
        name for path in homework_paths.values() if path for name in Homework.read(path).checksums
    }
    exercise_ids = [name for build in builds for name in build.exercises]
    exercise_ids += [
        name
        for lesson in all_lessons
        if lesson not in selected_lessons and not homework_paths[lesson]
        for name in course.load_exercises(lesson)
    ]
    raise_if_errors(
        [
            f"{name}: two exercises have this id"
            for name in set(exercise_ids)
            if exercise_ids.count(name) > 1
        ]
    )
    raise_if_errors(
        [
            f"{SETTINGS_FILE}: no exercise is called {n}"
            for n in course.points.keys() - exercise_ids - family_ids
        ]
    )

    stale_builds = [build for build in builds if _is_stale(course, build)]
    if check:
        raise_if_errors(
            [f"{build.lesson} is out of date: run `descent build`" for build in stale_builds]
        )
        return
    for build in stale_builds:
        _execute_demo_cells(course, build)
    for build in stale_builds:
        install_build(course, build)
        print(f"Built {build.lesson} into source/ and release/.")
        if any(course.root.glob(f"autograded/*/{build.lesson}")):
            print(f"Run `descent grade {build.lesson}` to bring its grades up to date.")
    if not stale_builds:
        print("The course directory is up to date.")


def _is_stale(course: Course, build: LessonBuild) -> bool:
    notebook_path = course.get_source_notebook_path(build.lesson)
    return (
        not notebook_path.exists()
        or not is_release_current(course, build.lesson)
        or get_comparison_key(nbformat.read(notebook_path, as_version=4))
        != get_comparison_key(build.notebook)
        or bool(find_changed_files(build.files))
    )


def _execute_demo_cells(course: Course, build: LessonBuild) -> None:
    """Store the outputs of the demo cells, executed with every answer blank."""
    cells = build.notebook.cells
    if not build.has_markdown or all(cell.metadata.descent.role != "demo" for cell in cells):
        return
    source_directory = course.get_source_notebook_path(build.lesson).parent
    blank_notebook = nbformat.from_dict(build.notebook)
    for cell in blank_notebook.cells:
        cell.source = cell.metadata.descent.get("stub", cell.source)
    with TemporaryDirectory() as temporary_directory:
        if source_directory.exists():
            shutil.copytree(source_directory, temporary_directory, dirs_exist_ok=True)
        write_files(
            {
                Path(temporary_directory, p.relative_to(source_directory)): data
                for p, data in build.files.items()
                if p.is_relative_to(source_directory)
            }
        )
        for cell, executed_cell in zip(
            cells, execute_notebook(blank_notebook, Path(temporary_directory)).cells, strict=True
        ):
            if cell.metadata.descent.role == "demo":
                cell.outputs = executed_cell.outputs


def install_build(course: Course, build: LessonBuild) -> None:
    notebook_path = course.get_source_notebook_path(build.lesson)
    previous = {path: read_optional_file(path) for path in [notebook_path, *build.files]}
    try:
        write_source_notebook(course, build.lesson, build.notebook)
        write_files(build.files)
        generate_assignments(course, [build.lesson])
    except BaseException:
        write_files(previous)
        raise
