"""Time each reference against bare NumPy, and print a Markdown table of the ratios.

    OPENBLAS_NUM_THREADS=1 python benchmarks/mathematics.py [--rounds N]

The baseline is the same formula as one writes it in NumPy, with no argument check, stopping rule
or gradient norm. A method runs for 5 to 100 steps, and its set-up is included.
The SGD baseline indexes `A[batch]`, where `course_lib` calls the faster `A.take`.
Each time is the minimum CPU time over interleaved rounds.
"""

import argparse
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np

import course_lib
from course_lib.validation import Array

type Job = Callable[[], object]
SHAPES = [(10, 2), (10**3, 2), (10**4, 2), (10**4, 5), (10**4, 50), (10**5, 5), (10**6, 5)]
TARGET_MIN_ROW_COUNT = 10**4


def generate_cases(m: int, p: int) -> Iterator[tuple[str, Job, Job]]:
    """Yield the name, the `course_lib` call and the NumPy call."""
    rng = np.random.default_rng(0)
    A, y, theta = rng.normal(size=(m, p)), rng.normal(size=m), rng.normal(size=p)
    rank_deficient = np.column_stack([A[:, :-1], A[:, 0]])
    steps = 100 if m <= 10**4 else 10

    def compute_loss() -> object:
        r = A @ theta - y
        return r @ r / (2 * m)

    def compute_gradient() -> object:
        return A.T @ (A @ theta - y) / m

    def run_descent() -> object:
        state = theta
        history: list[tuple[Array, object]] = []
        for _k in range(steps + 1):
            r = A @ state - y
            history.append((state, r @ r / (2 * m)))
            state = state - 0.1 * (A.T @ r / m)
        return history

    yield "`ls_loss`", lambda: course_lib.ls_loss(A, y, theta), compute_loss
    yield "`ls_gradient`", lambda: course_lib.ls_gradient(A, y, theta), compute_gradient
    yield ("`ls_descent`", lambda: course_lib.ls_descent(A, y, theta, 0.1, steps), run_descent)
    solve, lstsq = course_lib.solve_least_squares, np.linalg.lstsq
    yield "`solve_least_squares`", lambda: solve(A, y), lambda: lstsq(A, y)
    yield (
        "`solve_least_squares`, low rank",
        lambda: solve(rank_deficient, y),
        lambda: lstsq(rank_deficient, y),
    )


def generate_optimiser_cases(m: int, p: int) -> Iterator[tuple[str, Job, Job]]:
    """Like `generate_cases`, for ridge, logistic regression and the methods that run on it."""
    rng, c, steps = np.random.default_rng(0), course_lib, 20 if m <= 10**4 else 5
    A, y, theta = rng.normal(size=(m, p)), rng.integers(2, size=m) * 1.0, rng.normal(size=p) / p

    def compute_loss(t):
        z = A @ t
        return (np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.abs(z)))).mean() + t @ t / 20

    def compute_gradient(t, A=A, y=y):
        return A.T @ (1 / (1 + np.exp(-(A @ t))) - y) / len(y) + t / 10

    def compute_hessian(t):
        s = 1 / (1 + np.exp(-(A @ t)))
        return (A.T * (s * (1 - s))) @ A / m + np.eye(p) / 10

    loss, gradient, hessian = (
        partial(function, A, y, lam=0.1)
        for function in (c.logistic_loss, c.logistic_gradient, c.logistic_hessian)
    )
    batch_gradient = c.stochastic_gradient(partial(c.logistic_gradient, lam=0.1), A, y, m // 10)

    # Like a `Run`, each loop also evaluates the gradient at its last state.
    def run_momentum(lookahead):
        t, move = theta, 0
        for _k in range(steps + 1):
            move = 0.5 * move - 0.1 * compute_gradient(t + lookahead * move if lookahead else t)
            t = t + move

    def run_adam():
        t, u, v = theta, 0, 0
        for k in range(1, steps + 2):
            g = compute_gradient(t)
            u, v = 0.9 * u + 0.1 * g, 0.999 * v + 0.001 * g**2
            t = t - 0.1 * u / (1 - 0.9**k) / (np.sqrt(v / (1 - 0.999**k)) + 1e-8)

    def run_sgd():
        t = theta
        for _k in range(steps + 1):
            batch = rng.integers(m, size=m // 10)
            t = t - 0.1 * compute_gradient(t, A[batch], y[batch])

    def run_newton():
        t, g = theta, compute_gradient(theta)
        for _k in range(steps):
            t = t - np.linalg.solve(compute_hessian(t), g)
            g = compute_gradient(t)

    def run_backtracking():
        t, J, g = theta, compute_loss(theta), compute_gradient(theta)
        for _k in range(steps):
            eta = 1
            while (J_new := compute_loss(t - eta * g)) > J - eta * (g @ g) / 2:
                eta /= 2
            t, J = t - eta * g, J_new
            g = compute_gradient(t)

    def run_gauss_newton():
        t, r = theta, A @ theta - y
        for _k in range(steps):
            t = t - np.linalg.lstsq(A, r)[0]
            r = A @ t - y

    calls = {
        "ridge_gradient": (
            lambda: c.ridge_gradient(A, y, theta, 0.1),
            lambda: A.T @ (A @ theta - y) / m + theta / 10,
        ),
        "solve_ridge": (
            lambda: c.solve_ridge(A, y, 0.1),
            lambda: np.linalg.lstsq(
                np.vstack([A, np.sqrt(m / 10) * np.eye(p)]), np.append(y, 0 * theta)
            ),
        ),
        "logistic_loss": (lambda: loss(theta), lambda: compute_loss(theta)),
        "logistic_gradient": (lambda: gradient(theta), lambda: compute_gradient(theta)),
        "logistic_hessian": (lambda: hessian(theta), lambda: compute_hessian(theta)),
    }
    methods = {
        "backtracking_descent": (
            lambda: c.backtracking_descent(gradient, theta, 1, steps, loss=loss),
            run_backtracking,
        ),
        "newton": (lambda: c.newton(gradient, hessian, theta, steps), run_newton),
        "gauss_newton": (
            lambda: c.gauss_newton(c.MATRIX, A, y, theta, steps, damping=0),
            run_gauss_newton,
        ),
        "heavy_ball": (
            lambda: c.heavy_ball(gradient, theta, 0.1, 0.5, steps),
            lambda: run_momentum(0),
        ),
        "nesterov": (
            lambda: c.nesterov(gradient, theta, 0.1, 0.5, steps),
            lambda: run_momentum(0.5),
        ),
        "sgd": (lambda: c.sgd(batch_gradient, theta, 0.1, steps), run_sgd),
        "adam": (lambda: c.adam(gradient, theta, 0.1, steps), run_adam),
    }
    yield from ((f"`{name}`", *jobs) for name, jobs in (calls | methods).items())


def measure_best_times(jobs: tuple[Job, Job], round_count: int) -> list[float]:
    """Return the minimum CPU seconds per call of each of `jobs`."""
    timers = [timeit.Timer(job, timer=time.process_time) for job in jobs]
    seconds = max(timers[0].timeit(1), 1e-5)
    # Many short rounds: on a shared machine, only a short one escapes every disturbance.
    call_count = max(1, int(0.001 / seconds))
    round_count = max(3, min(round_count, int(0.005 * round_count / seconds)))
    rounds = [
        [timer.timeit(call_count) / call_count for timer in timers] for _ in range(round_count)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=100, help="fewer for a call of over 5 ms")
    round_count = parser.parse_args().rounds
    rows: dict[str, list[str]] = {}
    target_ratios = []
    for m, p in SHAPES:
        for name, *jobs in chain(generate_cases(m, p), generate_optimiser_cases(m, p)):
            course_seconds, numpy_seconds = measure_best_times(tuple(jobs), round_count)
            rows.setdefault(name, []).append(f"{(ratio := course_seconds / numpy_seconds):.2f}")
            if m >= TARGET_MIN_ROW_COUNT:
                target_ratios.append((ratio, f"{name} at {m:,} × {p}"))
    print(f"| Times bare NumPy | {' | '.join(f'{m:,} × {p}' for m, p in SHAPES)} |")
    print("| --- |" + " ---: |" * len(SHAPES))
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")
    ratio, case = max(target_ratios)
    print(f"\nThe greatest ratio from {TARGET_MIN_ROW_COUNT:,} rows up is {ratio:.2f}: {case}.")


if __name__ == "__main__":
    main()
