"""What a job knows of its rows beside their values: their places, and which are held out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pente.model import places
from pente.model.datasets import Datasets, offsets_of
from pente.model.jobs import Spec
from pente.options import Options
from pente.results.documents import result_documents
from pente.settings import Settings
from pente.store.admission import Refused
from pente.store.catalog import Catalog
from pente.store.connection import Connection
from pente.store.contents import Contents


@given(st.lists(st.tuples(st.integers(-9, 2**33), st.integers(1, 30)), min_size=1, max_size=8))
def test_packed_places_are_read_back(runs):
    lines = np.cumsum(np.repeat(*np.transpose(runs)))
    packed = places.pack(lines)
    assert places.look_up(packed, len(lines), np.arange(len(lines))).tolist() == lines.tolist()
    assert len(packed) <= min(len(lines), 2 * len(runs) + 2)


@pytest.fixture
def catalog(api):
    return Catalog(Connection(api.redis_url), Settings(), "places")


def lines_through(*lengths, **more):
    """Datasets whose x counts the rows, with a wild y in row 40 of each."""
    x = np.concatenate([np.arange(float(length)) for length in lengths])
    y = np.where(x == 40, 1e9, x + np.sin(x))
    keys = [str(number) for number in range(len(lengths))]
    return Datasets([x, y], offsets_of(lengths), keys, np.zeros(len(keys), int), **more)


def run(catalog, spec, datasets):
    job = catalog.wait(catalog.submit(spec, datasets), 60)
    return job, Contents(catalog.connection, job.id, spec)


def test_the_outlier_warning_names_the_place(api, catalog):
    lengths = (60, 2000, 300_000, 70)
    lines = 2 + 3 * np.arange(sum(lengths)) + (np.arange(sum(lengths)) > 70)
    spec = Spec("batch", Options(), ["x"], False, place_name="Line")
    job, contents = run(catalog, spec, lines_through(*lengths, places=lines))
    results = np.concatenate([contents.results(chunk).results for chunk in range(job.chunks)])
    documents = result_documents(results, [0] * 4, spec)
    for document, line in zip(documents, lines[offsets_of(lengths)[:-1] + 40], strict=True):
        [message] = [w["message"] for w in document["warnings"] if w["code"] == "outlier"]
        assert message.startswith(f"Line {line} has")
    with api.redis() as redis:
        assert not [name for name in redis.hkeys(f"pente:data:{job.id}") if b"places" in name]


@pytest.mark.parametrize("rows", [100, 4000])
@pytest.mark.parametrize("holdout", [0.5, "is_test"])
def test_held_out_rows_are_neither_fitted_nor_plotted(catalog, rows, holdout):
    counts = None if holdout == 0.5 else np.array([5, rows // 2])
    spec = Spec("batch", Options(holdout=holdout), ["x"], False)
    _, contents = run(catalog, spec, lines_through(10, rows, held_out=counts))
    assert contents.results(0).results["summary"]["rows"].tolist() == [5, rows // 2]
    assert contents.sample(0, 0)[0].tolist() == [0, 1, 2, 3, 4]
    sampled = contents.sample(0, 1)[0]
    assert len(set(sampled)) == min(rows // 2, 1000) and sampled.max() < rows // 2


def test_a_retry_must_hold_out_the_same_rows_but_may_have_other_places(catalog):
    def submit(count, **more):
        spec = Spec("fit", Options(holdout="is_test"), ["x"], False)
        return catalog.submit(spec, lines_through(50, held_out=np.array([count]), **more), "k")

    assert submit(5).id == submit(5, places=np.arange(2, 52)).id
    with pytest.raises(Refused, match="conflict"):
        submit(6)
