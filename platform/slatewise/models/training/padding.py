"""Stacking rows of different lengths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def padded(rows: Sequence[NDArray[Any]], length: int) -> NDArray[Any]:
    """With zeros."""
    whole = np.zeros((len(rows), length, *rows[0].shape[1:]), rows[0].dtype)
    for index, row in enumerate(rows):
        whole[index, : len(row)] = row
    return whole
