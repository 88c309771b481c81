"""Predictions: at points given by position, and for the rows of a table."""
