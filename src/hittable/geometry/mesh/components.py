"""The connected components of a graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def components(count: int, starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[np.intp]:
    """Labels each node of a graph with the least node that it is connected to, by hooking and pointer jumping."""
    labels = np.arange(count)
    while (differ := starts != ends).any():
        starts, ends = starts[differ], ends[differ]
        np.minimum.at(labels, np.maximum(starts, ends), np.minimum(starts, ends))
        while ((jumped := labels[labels]) != labels).any():
            labels = jumped
        starts, ends = labels[starts], labels[ends]
    return labels
