"""The locations of the installed packages and of the files that ship with them."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
lazy from importlib.metadata import EntryPoint, entry_points

from descent_grader.errors import UserError

CATALOG_GROUP = "descent.catalogs"
CATALOG_VARIABLE = "DESCENT_CATALOG"

_PACKAGE = Path(__file__).resolve().parent
_IS_CHECKOUT = (_PACKAGE.parent / "notebooks" / "source" / "start.md").is_file()
CONTENT_ROOT = _PACKAGE.parent if _IS_CHECKOUT else _PACKAGE / "shipped"
"""The checkout, or the wheel's copy of its notebooks and configuration."""
CONFIG = CONTENT_ROOT / "nbgrader_config.py"

LESSON_PATTERN = "[0-9][0-9]-*"
START_PAGE = "start.ipynb"
FORMULA_PAGE = "how-to-type-a-formula.md"
SOLUTIONS_DIRECTORY = "solutions"


@cache
def find_catalog_entry_point() -> EntryPoint:
    """Return the entry point that `DESCENT_CATALOG` names, by default `descent`."""
    name = os.environ.get(CATALOG_VARIABLE, "descent")
    for entry_point in entry_points(group=CATALOG_GROUP, name=name):
        return entry_point
    raise UserError(f"No installed package has the entry point {name!r} in {CATALOG_GROUP}.")


@cache
def get_package_names() -> tuple[str, ...]:
    """Return the top-level packages of the mathematics, the engine and the content."""
    return "course_lib", _PACKAGE.name, find_catalog_entry_point().module.partition(".")[0]


@cache
def get_package_directories() -> tuple[Path, ...]:
    """Return the directory of each of `get_package_names()`, without importing them."""
    specs = map(find_spec, get_package_names())
    return tuple(Path(spec.origin).parent for spec in specs if spec and spec.origin)
