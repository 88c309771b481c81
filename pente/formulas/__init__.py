"""Formulas such as `log(y) ~ x * C(g)`: parsed, never evaluated, and expanded into a design."""
