"""What must hold of the pages' contours and words, whatever the data."""

import html
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pente.model.jobs import Spec
from pente.options import Options
from pente.text import printable
from service.pages import descents, wording
from service.pages.fits import ShownFit
from tests.samples import noisy


@given(st.integers(1, 4), st.sampled_from([0.0, 2.5]), st.integers(0, 99))
def test_the_loss_is_level_along_a_contour(features, l2, seed):
    x, y = noisy(12, features, seed)
    weights = np.random.default_rng(seed).uniform(1, 5, 12)
    spec = Spec("fit", Options(l2=l2), [f"x{n}" for n in range(features)], weighted=True)
    fit = ShownFit(spec, "", x, y, weights, {"penalty": {"l2": l2}}, None, None, None)
    columns = np.column_stack([x, np.ones(12)])
    curvature = columns.T * weights @ columns / weights.sum() + np.diag([l2] * features + [0])
    # With the other coefficients at their best, this is the curvature in the first two.
    profile = np.linalg.inv(np.linalg.inv(curvature)[:2, :2])
    ring = descents._ring(fit)
    assert np.einsum("ni,ij,nj->n", ring, profile, ring) == pytest.approx(1)


@given(st.text('<>&"`\\a_ \n'))
def test_a_message_gains_no_markup_but_code(message):
    bare = re.sub("</?code>", "", str(wording.prose(message)))
    assert "<" not in bare
    assert html.unescape(bare).replace("`", "") == printable(message).replace("`", "")


@given(st.text('"`\\a_ ', min_size=1))
def test_a_columns_name_is_never_set_as_code(name):
    name = f'5" {name} unit_price'
    options = Options(standard_errors="cluster")
    spec = Spec("fit", options, [name], True, dates=[name], weights=name, cluster=name)
    notes = wording.notes(spec, {"baselines": {name: name}, "at_bounds": None})
    assert len(notes) == 4 and not any("<code>" in wording.prose(note) for note in notes)
