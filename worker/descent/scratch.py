"""Room for a kernel's temporary values, since kernels allocate nothing."""

from pente.model.layout import Record
from worker.descent.fields import Matrix, Point, Vector
from worker.descent.linalg.lapack import Lapack


class Scratch(Record):
    """A kernel that is given this may overwrite any of it, so it carries nothing across a call."""

    vector: Vector
    other_vector: Vector
    point: Point
    other_point: Point
    matrix: Matrix
    other_matrix: Matrix
    lapack: Lapack
