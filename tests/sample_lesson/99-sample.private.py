from course_lib.checking import Code, Exercise, Number

closed_book = Exercise(
    id="sample-private",
    title="Closed book",
    points=2,
    statement=r"Give the best step for curvatures $\mu$ and $L$: as a function, and for yours.",
    variants=[{"mu": 1, "L": 4}, {"mu": 2, "L": 6}],
    parts=[
        Code(
            "step_for",
            lambda mu, L: 2 / (L + mu),
            lambda rng: [(1.0, 3.0), tuple(sorted(rng.uniform(1, 9, size=2).tolist()))],
        ),
        Number("my_step", lambda given: 2 / (given.L + given.mu)),
    ],
)
