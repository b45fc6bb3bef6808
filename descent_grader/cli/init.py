"""`descent init`: create a course with every lesson, or add what an existing course lacks."""

from pathlib import Path

from descent_grader import paths
from descent_grader.authoring.course_build import build_course
from descent_grader.authoring.course_sources import add_lesson, generate_assignments
from descent_grader.authoring.lesson_build import find_custom_lessons
from descent_grader.config.course_directory import create_course_directory


def init_course(directory: Path, lang: str | None = None, timezone: str | None = None) -> None:
    course = create_course_directory(directory, lang, timezone)
    added = sorted(
        set(course.catalog.list_shipped_lessons(course.language)) - set(course.list_lessons())
    )
    for lesson in added:
        add_lesson(course, lesson)
    pending = [
        lesson
        for lesson in course.list_lessons()
        if lesson in added or not course.get_released_notebook_path(lesson).exists()
    ]
    # Generating a custom lesson without building it would delete its custom exercises' grades.
    custom = [lesson for lesson in pending if lesson in find_custom_lessons(course)]
    generate_assignments(course, [lesson for lesson in pending if lesson not in custom])
    if custom:
        build_course(course, custom)
    lesson_count = len(course.list_lessons())
    print(f"{course.root} is a course with {lesson_count} lessons ({len(pending)} new).")
    if (course.root / paths.CONFIG.name).read_bytes() != paths.CONFIG.read_bytes():
        print(f"Your {paths.CONFIG.name} is kept as it is. The package's is {paths.CONFIG}.")
    print(f"Hand out the lessons in release/. Deadlines are in {course.timezone} time.")
