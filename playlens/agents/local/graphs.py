"""CUDA graphs over a few padded shapes, which removes the cost of launching each kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad

from playlens.agents.local.readout import Reader

LENGTH_STEP, READS_STEP = 32, 16
# Past this, kernels are long enough that launching them costs nothing.
MOST_TOKENS = 4096
MOST_GRAPHS = 64
WARM_UP_RUNS = 3


class Shape(NamedTuple):
    rows: int
    length: int
    reads: int


def bucket(shape: Shape) -> Shape:
    return Shape(
        1 << (shape.rows - 1).bit_length(),
        -(-shape.length // LENGTH_STEP) * LENGTH_STEP,
        -(-shape.reads // READS_STEP) * READS_STEP,
    )


class Bucketed:
    """A reader that pads each call to a bucket, and calls the reader that `specialise` made for that bucket."""

    def __init__(
        self, read: Reader, specialise: Callable[[Reader, torch.Tensor, torch.Tensor], Reader], window: int
    ) -> None:
        self._read, self._specialise, self._window = read, specialise, window
        self._readers: dict[Shape, Reader] = {}

    def __call__(self, ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        shape = Shape(ids.shape[0], ids.shape[1], positions.shape[1])
        rounded = bucket(shape)
        full = len(self._readers) >= MOST_GRAPHS and rounded not in self._readers
        if full or rounded.length > self._window or rounded.rows * rounded.length > MOST_TOKENS:
            return self._read(ids, positions)
        ids = pad(ids, (0, rounded.length - shape.length, 0, rounded.rows - shape.rows))
        positions = pad(positions, (0, rounded.reads - shape.reads, 0, rounded.rows - shape.rows))
        if rounded not in self._readers:
            self._readers[rounded] = self._specialise(self._read, ids, positions)
        return self._readers[rounded](ids, positions)[: shape.rows, : shape.reads]


def capture(read: Reader, ids: torch.Tensor, positions: torch.Tensor) -> Reader:
    """`read` as a graph, for inputs of this very shape."""
    static_ids, static_positions = ids.clone(), positions.clone()
    with torch.cuda.device(ids.device):
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_RUNS):
                read(static_ids, static_positions)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=_shared_pool(), stream=stream, capture_error_mode="thread_local"):
            output = read(static_ids, static_positions)

    def replay(ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        static_ids.copy_(ids)
        static_positions.copy_(positions)
        graph.replay()
        # Graphs share their memory, so the next replay of any of them overwrites `output`.
        return output.clone()

    return replay


@cache
def _shared_pool() -> Any:
    return torch.cuda.graph_pool_handle()
