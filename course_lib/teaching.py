"""The nbgrader configuration of a course in format 1 names its plugins below this module."""

from descent_grader.format_1_plugins import register_format_1_modules

register_format_1_modules(__name__)
