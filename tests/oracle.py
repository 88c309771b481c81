"""Independent answers: least squares in exact fractions, and each method as a plain loop."""

from fractions import Fraction

import numpy as np


def _normal_equations(x, y, weights, fit_intercept, degree):
    """The weighted sums of the products of every pair of columns, y's last."""
    rows = [
        [Fraction(value) ** power for value in row for power in range(1, degree + 1)]
        + [Fraction(1)] * fit_intercept
        + [Fraction(target)]
        for row, target in zip(np.reshape(x, (len(y), -1)).tolist(), y, strict=True)
    ]
    weights = [Fraction(weight) for weight in ([1] * len(y) if weights is None else weights)]
    columns = range(len(rows[0]))
    sums = [
        [sum(w * row[i] * row[j] for w, row in zip(weights, rows, strict=True)) for j in columns]
        for i in columns
    ]
    return sums, sum(weights)


def _sweep(sums):
    """Goodnight's sweep on every column but y's, in place. Returns the columns that were dependent.

    It leaves the inverse where the sums were, the solution in y's column, and the residual sum of
    squares in the corner.
    """
    dependent = []
    for i in range(len(sums) - 1):
        pivot = sums[i][i]
        if pivot == 0:
            dependent.append(i)
            continue
        sums[i][i] = Fraction(1)
        sums[i] = [value / pivot for value in sums[i]]
        for k in set(range(len(sums))) - {i}:
            factor, sums[k][i] = sums[k][i], Fraction(0)
            sums[k] = [a - factor * b for a, b in zip(sums[k], sums[i], strict=True)]
    return dependent


def solve_exactly(x, y, weights=None, l2=0, fit_intercept=True, degree=1):
    """The coefficients, then any intercept, as fractions; None if they are not unique."""
    sums, total_weight = _normal_equations(x, y, weights, fit_intercept, degree)
    for i in range(len(sums) - 1 - fit_intercept):
        sums[i][i] += Fraction(l2) * total_weight
    return None if _sweep(sums) else [row[-1] for row in sums[:-1]]


def estimate_exactly(x, y, weights=None, fit_intercept=True, degree=1):
    """Each coefficient with its variance, then any intercept's; None for an undetermined one."""
    sums, _ = _normal_equations(x, y, weights, fit_intercept, degree)
    dependent = _sweep(sums)
    freedom = len(y) - (len(sums) - 1 - len(dependent))
    noise = sums[-1][-1] / freedom if freedom else 0
    return [
        None if i in dependent or any(row[d] for d in dependent) else (row[-1], noise * row[i])
        for i, row in enumerate(sums[:-1])
    ]


def plain_descent(method, x, y, steps, learning_rate=None, momentum=None, start=None):
    """Every iterate, from iteration 0, as rows of the coefficients and then the intercept."""
    design = np.column_stack([x, np.ones(len(y))])

    def gradient(at):
        return -2 * design.T @ (y - design @ at) / len(y)

    def exact_step(slope, direction):
        return -(slope @ direction) * len(y) / (2 * np.sum((design @ direction) ** 2)) * direction

    theta = np.zeros(design.shape[1]) if start is None else np.array(start, float)
    carried, previous = np.zeros_like(theta), None
    path = [theta.copy()]
    for _ in range(steps):
        slope = gradient(theta)
        if method == "gradient_descent":
            theta -= learning_rate * slope
        elif method == "sequential":
            for j in range(len(theta)):
                theta[j] -= learning_rate * gradient(theta)[j]
        elif method == "momentum":
            carried = momentum * carried - learning_rate * gradient(theta + momentum * carried)
            theta += carried
        elif method == "line_search":
            theta += exact_step(slope, -slope)
        else:
            carried = -slope + (slope @ slope / previous * carried if previous else 0)
            previous = slope @ slope
            theta += exact_step(slope, carried)
        path.append(theta.copy())
    return np.array(path)


def correct_digits(values, certified):
    """The worst log relative error, as NIST defines it."""
    values, certified = np.array(values, float), np.array(certified, float)
    error = np.abs(values - certified) / np.where(certified == 0, 1, np.abs(certified))
    return float(-np.log10(max(error.max(), 1e-15)))


def solve_with_kinks(guess, limits, x, y, weights=None, l1=0, l2=0, fit_intercept=True):
    """The minimum under a lasso and bounds, if it has the guess's signs and kinks; else None.

    The coefficients that the guess leaves free are solved for, and every condition is then checked.
    """
    sums, total_weight = _normal_equations(x, y, weights, fit_intercept, 1)
    count, slopes = len(guess), len(guess) - fit_intercept
    pulls = [Fraction(l1) * total_weight / 2 * (j < slopes) for j in range(count)]
    for j in range(slopes):
        sums[j][j] += Fraction(l2) * total_weight
    held = [j for j in range(count) if guess[j] in limits[j] or (guess[j] == 0 and pulls[j])]
    free = [j for j in range(count) if j not in held]
    solution, signs = list(map(Fraction, guess)), [(v > 0) - (v < 0) for v in guess]
    system = [
        [sums[i][j] for j in free]
        + [sums[i][-1] - signs[i] * pulls[i] - sum(sums[i][j] * solution[j] for j in held)]
        for i in free
    ]
    system.append([Fraction(0)] * (len(free) + 1))
    if _sweep(system):
        return None
    for j, row in zip(free, system, strict=False):
        solution[j] = row[-1]
    for j, value in enumerate(solution):
        (lowest, highest), pull = limits[j], pulls[j]
        downhill = sums[j][-1] - sum(a * b for a, b in zip(sums[j], solution, strict=False))
        gains_up = value < highest and downhill > (pull if value >= 0 else -pull)
        gains_down = value > lowest and downhill < (pull if value > 0 else -pull)
        if gains_up or gains_down or not lowest <= value <= highest:
            return None
    return solution
