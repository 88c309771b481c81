"""Independent answers: least squares in exact fractions, and each method as a plain loop."""

from fractions import Fraction

import numpy as np


def solve_exactly(x, y, weights=None, l2=0, fit_intercept=True, degree=1):
    """The coefficients, then any intercept, as fractions; None if they are not unique."""
    rows = [
        [Fraction(value) ** power for value in row for power in range(1, degree + 1)]
        + [Fraction(1)] * fit_intercept
        + [Fraction(target)]
        for row, target in zip(np.reshape(x, (len(y), -1)).tolist(), y, strict=True)
    ]
    weights = [Fraction(weight) for weight in ([1] * len(y) if weights is None else weights)]
    size = len(rows[0]) - 1
    system = [
        [
            sum(weight * row[i] * row[j] for weight, row in zip(weights, rows, strict=True))
            for j in range(size + 1)
        ]
        for i in range(size)
    ]
    for i in range(size - fit_intercept):
        system[i][i] += Fraction(l2) * sum(weights)
    for i in range(size):
        if system[i][i] == 0:
            return None
        system[i] = [value / system[i][i] for value in system[i]]
        for k in set(range(size)) - {i}:
            system[k] = [a - system[k][i] * b for a, b in zip(system[k], system[i], strict=True)]
    return [row[-1] for row in system]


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
