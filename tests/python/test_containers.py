"""pandas and xarray align by label, and must not put their own function in the place of one with its name."""

import behaviours as mine
import numpy as np
import pandas as pd
import xarray as xr


def test_pandas() -> None:
    left, right = pd.Series([1, 2], ["p", "q"]), pd.Series([4, 3], ["q", "p"])
    pd.testing.assert_series_equal(mine.power(left, right), 10.0 * left + right)
    frame = pd.DataFrame({"a": left, "b": left})
    pd.testing.assert_frame_equal(mine.power(frame, frame[::-1]), 11.0 * frame)
    pd.testing.assert_series_equal(mine.modf(left)[1], 3.0 * left)
    pd.testing.assert_series_equal(left.apply(mine.inverse_or_zero), 1 / left)
    assert mine.power.reduce(pd.Series([1, 2, 3])) == 123


def test_a_frames_core_is_its_last_axis() -> None:
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [10.0, 20.0, 30.0]})
    pd.testing.assert_frame_equal(mine.running_mean(frame), frame.T.expanding().mean().T)


def test_xarray() -> None:
    grid = xr.DataArray([[1, 2], [4, 5]], dims=("x", "y"))
    xr.testing.assert_identical(mine.power(grid, grid.T), 11.0 * grid)
    xr.testing.assert_identical(mine.modf(xr.Dataset({"a": grid}))[0], xr.Dataset({"a": 2.0 * grid}))
    means = xr.apply_ufunc(mine.running_mean, grid, input_core_dims=[["x"]], output_core_dims=[["x"]])
    np.testing.assert_array_equal(means, [[1, 2.5], [2, 3.5]])
