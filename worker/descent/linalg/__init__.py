"""Vectors, double-doubles, and the few library routines that kernels call."""
