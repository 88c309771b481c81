"""A job's datasets as the fields that workers read, and as the files that the job must hold."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
import orjson

from pente.model import places
from pente.model.datasets import SAMPLE_ROWS, Chunk, Datasets, offsets_of
from pente.model.jobs import Spec

Field = tuple[str, bytes | memoryview]


def fields(chunks: list[Chunk], datasets: Datasets, spec: Spec) -> Iterator[Field]:
    starts = offsets_of([len(chunk.labels.keys) for chunk in chunks])
    yield "starts", starts.tobytes()
    if datasets.runs is not None:
        yield "rows", msgspec.json.encode(datasets.runs)
    for number, chunk in enumerate(chunks):
        yield f"labels:{number}", orjson.dumps(chunk.labels)
        yield f"offsets:{number}", chunk.offsets.tobytes()
        if chunk.held_out is not None:
            yield f"held_out:{number}", chunk.held_out.tobytes()
        if datasets.runs:
            yield f"first_row:{number}", b"%d" % datasets.offsets[starts[number]]
        else:
            yield from _rows(chunk, number, spec)


def _rows(chunk: Chunk, number: int, spec: Spec) -> Iterator[Field]:
    if chunk.places is not None:
        yield f"places:{number}", places.pack(chunk.places).tobytes()
    if (sample := chunk.sample()) is not None:
        yield f"sample:{number}", sample.tobytes()
    for place, block in enumerate(chunk.blocks(spec.block_rows)):
        yield f"block:{number}:{place}", block.data.cast("B")


def holding(files: Iterable[str], until: str = "ended") -> bytes:
    """What samples.lua's `hold_rows` takes."""
    return orjson.dumps({"files": list(files), "until": until})


def holding_of(datasets: Datasets, spec: Spec) -> bytes:
    """An ended job needs rows only for plots. It keeps them all if it would keep most anyway."""
    if not datasets.runs:
        return b""
    lengths, files = np.diff(datasets.offsets), {run.file for run in datasets.runs}
    if 2 * np.minimum(lengths, SAMPLE_ROWS).sum() < lengths.sum():
        return holding(files)
    return holding(files, spec.dataset if datasets.is_borrowed and spec.dataset else "deleted")
