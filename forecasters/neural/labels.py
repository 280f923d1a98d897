"""The returns that follow each row of a window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...engine.arrays import Bools, Floats


def following(returns: Floats, days: int) -> tuple[Floats, Bools]:
    """The next `days` returns, rows x stocks x days, and which stocks are quoted on the row and on all of them.

    The returns are zero for the others, and on the last rows, whose future is not in the window.
    """
    padded = np.concatenate([returns, np.full((days, returns.shape[1]), np.nan)]).astype(np.float32)
    spans = sliding_window_view(padded, days + 1, axis=0)
    labelled = np.isnan(spans).sum(axis=-1) == 0
    return np.where(labelled[..., None], spans[..., 1:], 0), labelled
