"""Prepare an interpreter before student code runs, so that no step is charged for it."""

import importlib
import pickle
import re
import traceback
import warnings
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction

lazy import matplotlib.pyplot as plt
lazy import numpy as np

from course_lib.language import LANGUAGES, use_language
from course_lib.language import _ as translate
from descent_grader.paths import get_package_names
from descent_grader.sandbox.jobs import Cell, Job
lazy from descent_grader.catalog import load_catalog
lazy from descent_grader.observation.execution import record_call, suppress_output
lazy from descent_grader.observation.reference_guard import disable_functions

# Slow to import, so each is preloaded only once a cell matches its pattern.
_OPTIONAL_MODULE_PATTERNS = {
    "IPython.core.inputtransformer2": r"IPython|^[ \t]*[%!?]|= *[%!]|\?$",
    "matplotlib.pyplot": r"matplotlib|pylab|seaborn|\.plot\b",
    "ipywidgets": r"ipywidgets",
    "pandas": r"pandas",
    "scipy.optimize": r"scipy",
    "sympy": r"sympy",
}


def load_course_modules() -> None:
    """Import the course's packages, their lazy exports and the exercises of every lesson."""
    importlib.import_module("cloudpickle")  # needed to unpickle `Observe.pickled`
    traceback.format_exception(Exception())  # resolves the standard library's lazy imports
    for package in map(importlib.import_module, get_package_names()):
        for name in list(vars(package)):
            getattr(package, name)  # attribute access resolves a `lazy import`
    catalog = load_catalog()
    for lang in LANGUAGES:
        with use_language(lang):
            translate("Right.")  # loads the message catalogs
    for lesson in catalog.lesson_packages:
        catalog.get_exercises(lesson)
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    _warm_up_observation()


def _warm_up_observation() -> None:
    """Fill the caches of `isinstance` and NumPy, which each fork would otherwise fill again."""
    matrix = np.eye(2)
    values = [np.array([Fraction(1, 2), 1]), (np.float64(1), 1), {"a"}, [True, None, ...], len]
    with disable_functions([lambda: None]), suppress_output():
        record_call(lambda *arguments: values, pickle.loads(pickle.dumps((matrix, [1.0]))))
        for function in (np.linalg.lstsq, np.linalg.solve, np.allclose, np.mean):
            record_call(function, (matrix, matrix))


def detect_optional_modules(job: Job) -> list[str]:
    """Return the slow modules that the cells of `job` appear to use."""
    source = "\n".join(step.source for step in job.steps if isinstance(step, Cell))
    return [
        module
        for module, pattern in _OPTIONAL_MODULE_PATTERNS.items()
        if re.search(pattern, source, re.MULTILINE)
    ]


def load_optional_modules(modules: Iterable[str]) -> None:
    for module in modules:
        # The cell that imports a missing or broken module reports the error.
        with suppress(Exception):
            importlib.import_module(module)
            if module == "matplotlib.pyplot":
                _warm_up_matplotlib()


def _warm_up_matplotlib() -> None:
    """Draw one figure, which loads the backend and the fonts."""
    figure, axes = plt.subplots()
    axes.plot([0, 1])
    figure.canvas.draw()
    plt.close(figure)
