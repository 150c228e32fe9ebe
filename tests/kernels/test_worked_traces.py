from pathlib import Path

import pandas as pd
import pytest

import framepace

STUDIES = sorted((Path(__file__).parents[1] / "worked").glob("*.toml"))


@pytest.mark.parametrize("study", STUDIES, ids=lambda path: path.stem)
def test_trace_is_exact(study):
    expected = pd.read_csv(study.with_suffix(".expected.csv"))
    traced = framepace.trace(study).to_dataframe().reset_index()[expected.columns]
    pd.testing.assert_frame_equal(traced.astype(expected.dtypes), expected, check_exact=True)
