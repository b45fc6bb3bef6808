"""Mistakes that any loss, gradient or descent loop can have, for `Code(derived_mistakes=...)`.

Each takes the exercise's reference and one call's arguments by name, and returns the wrong result.
An exercise declares one again only to reword it, or as a one-line answer for simulated students.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from descent_grader.questions.code import DerivedMistake, Function

type Factor = Callable[[int, int], float]
"""A function of the row count and the parameter count."""

_MEAN_FACTORS: dict[str, Factor] = {
    "missing-mean": lambda m, p: m,
    "mean-twice": lambda m, p: 1 / m,
    "wrong-count": lambda m, p: m / p,
}
_GRADIENT_FACTORS: dict[str, Factor] = _MEAN_FACTORS | {
    "gradient-factor-two": lambda m, p: 2,
    "gradient-halved": lambda m, p: 1 / 2,
}


def _evaluate_factor(factor: Factor, arguments: Mapping[str, Any]) -> float:
    if "A" in arguments:
        return factor(*np.shape(arguments["A"]))
    return factor(len(arguments["y"]), len(arguments["theta"]))


def _scale_result(factor: Factor) -> DerivedMistake:
    return lambda reference, arguments: reference(**arguments) * _evaluate_factor(factor, arguments)


def _scale_step_size(factor: Factor) -> DerivedMistake:
    return lambda reference, arguments: reference(
        **arguments | {"eta": arguments["eta"] * _evaluate_factor(factor, arguments)}
    )


def _change_history(change: Callable[[Any], Any]) -> DerivedMistake:
    return lambda reference, arguments: change(np.asarray(reference(**arguments)))


def _truncate_to_input_dtype(reference: Function, arguments: dict[str, Any]) -> Any:
    """Run one update at a time, storing each state in an array of the dtype of `theta0`."""
    states = np.tile(arguments["theta0"], (len(reference(**arguments)), 1))
    for k in range(len(states) - 1):
        update = {"order": arguments["order"][k : k + 1]} if "order" in arguments else {"steps": 1}
        states[k + 1] = reference(**arguments | update | {"theta0": states[k]})[1]
    return states


LOSS_MISTAKES = {
    code: _scale_result(factor)
    for code, factor in (
        _MEAN_FACTORS | {"loss-no-half": lambda m, p: 2, "times-m": lambda m, p: m * m}
    ).items()
}
GRADIENT_MISTAKES = {
    code: _scale_result(factor)
    for code, factor in (_GRADIENT_FACTORS | {"residual-sign": lambda m, p: -1}).items()
}
MEAN_MISTAKES = {code: _scale_result(factor) for code, factor in _MEAN_FACTORS.items()}
STEP_MISTAKES = {code: _scale_step_size(factor) for code, factor in _GRADIENT_FACTORS.items()}
"""For a function that computes a least-squares gradient itself and multiplies it by `eta`."""
HISTORY_MISTAKES: dict[str, DerivedMistake] = {
    "history-no-start": _change_history(lambda h: h[1:]),
    "history-no-end": _change_history(lambda h: h[:-1]),
    "last-state-only": _change_history(lambda h: h[-1]),
    "return-in-loop": _change_history(lambda h: h[:2]),
    "history-alias": _change_history(lambda h: [h[-1]] * len(h)),
    "history-alias/later": _change_history(lambda h: [h[0]] + [h[-1]] * (len(h) - 1)),
    "point-not-kept": _change_history(lambda h: [h[0]] + list(h[1:2]) * (len(h) - 1)),
    "stale-gradient": _change_history(
        lambda h: h[0] + np.arange(len(h))[:, None] * (h[min(1, len(h) - 1)] - h[0])
    ),
    "ascent": lambda reference, arguments: reference(**arguments | {"eta": -arguments["eta"]}),
    "step-size-unused": lambda reference, arguments: reference(**arguments | {"eta": 1}),
    "integer-dtype": _truncate_to_input_dtype,
}
"""For a function of `theta0` and `eta` that returns every state."""
