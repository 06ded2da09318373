"""Prices a book of options that is larger than any worker's memory limit, on a local Dask cluster.

Usage: larger_than_memory.py [GIGABYTES], with this folder's module and dask[distributed] installed.
"""

import sys

import dask.array as da
import numpy as np
import ufunc_example as mine
from distributed import Client, LocalCluster

WORKER_BYTES = 400_000_000


def main(gigabytes: float) -> None:
    count = int(gigabytes * 1e9) // 4
    spots = 50 + 100 * da.random.default_rng(0).random(count, np.float32, chunks=2_000_000)

    # Nothing is computed yet. The workers later get the ufuncs by name, and import the module themselves.
    prices = mine.black_scholes(spots, 100.0, 1.0)
    mean = mine.add.reduce(prices, dtype=np.float64) / count

    # Each thread of a worker holds a few chunks.
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=WORKER_BYTES, dashboard_address=None)
    with cluster, Client(cluster):
        value = mean.compute()
    print(f"{prices.nbytes / 1e9:.1f} GB of prices on workers of {WORKER_BYTES / 1e9:.1f} GB: mean {value:.1f}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 2)
