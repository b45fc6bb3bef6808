"""Maximize a linear function exactly, by the simplex method."""

from descent_grader.formulas.numeric.scalars import ONE, ZERO, Scalar

_MAX_PIVOTS = 150


def maximize_linear(
    objective: list[Scalar], rows: list[list[Scalar]], radius: Scalar
) -> tuple[list[Scalar], int]:
    """Return the best d with ||d||_1 <= `radius`, and the number of operations spent.

    Each of `rows` is [*a, b] with b >= 0, and requires a·d <= b. The result is always feasible,
    and is optimal unless the limit on pivots is reached.
    """
    size = len(objective)
    # The variables are the positive parts of d, its negative parts, and a slack for each row.
    tableau = [[*row[:-1], *(-x for x in row[:-1]), row[-1]] for row in rows]
    tableau += [[ONE] * (2 * size) + [radius], [*(-x for x in objective), *objective, ZERO]]
    nonbasic = list(range(2 * size))
    basic = list(range(2 * size, 2 * size + len(rows) + 1))
    operation_count = 0
    for _pivot in range(_MAX_PIVOTS):
        # Bland's rule, which cannot cycle at a degenerate vertex.
        improving = [j for j in range(2 * size) if tableau[-1][j] < ZERO]
        if not improving:
            break
        j = min(improving, key=nonbasic.__getitem__)
        _ratio, _variable, i = min(
            (row[-1] / row[j], basic[i], i) for i, row in enumerate(tableau[:-1]) if row[j] > ZERO
        )
        pivot, tableau[i][j] = tableau[i][j], ONE
        tableau[i] = [x / pivot for x in tableau[i]]
        nonzero = [(column, x) for column, x in enumerate(tableau[i]) if x]
        for row in tableau:
            if row is not tableau[i] and (factor := row[j]):
                row[j] = ZERO
                for column, x in nonzero:
                    row[column] -= factor * x
                operation_count += len(nonzero)
        basic[i], nonbasic[j] = nonbasic[j], basic[i]
    values = dict(zip(basic, (row[-1] for row in tableau), strict=False))
    step = [values.get(j, ZERO) - values.get(size + j, ZERO) for j in range(size)]
    return step, operation_count
