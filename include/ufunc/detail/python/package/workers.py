R"""(Has the Dask workers of a node share its cores and its GPUs, where each would otherwise take all or the first."""

from __future__ import annotations

import functools
import glob
import os
import sys
from typing import Any


def _rank_on_node(worker: Any) -> int:
    """A local cluster numbers its workers, and a worker keeps its number when it is restarted."""
    if isinstance(worker.name, int):
        return worker.name
    host = worker.address.rpartition(":")[0]
    neighbours = sorted(
        each for each in sys.modules["distributed"].get_client().nthreads() if each.rpartition(":")[0] == host
    )
    return neighbours.index(worker.address)


@functools.cache
def _put_own_gpu_first(worker: Any) -> None:
    """This does nothing once some library has started CUDA, and so never parts a call from that library's arrays."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = list(map(str, range(len(glob.glob("/dev/nvidia[0-9]*"))))) if listed is None else listed.split(",")
    if len(gpus) > 1 and "dask_cuda" not in sys.modules:
        first = _rank_on_node(worker) % len(gpus)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[first:] + gpus[:first])


def join() -> int:
    """Each thread calls this before its first call. Returns the most threads for a call, or 0 for no limit."""
    try:
        worker = sys.modules["distributed"].get_worker() if sys.modules.get("distributed") else None
    except ValueError:
        return 0
    # A worker in the client's own process has the node to itself.
    if worker is None or worker.address.startswith("inproc"):
        return 0
    _put_own_gpu_first(worker)
    return worker.state.nthreads


# )"""
