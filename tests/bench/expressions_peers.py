"""The workloads of `take` in expressions.cpp. Usage: expressions_peers.py PyTorch|NumPy cuda|cpu"""

import sys
from collections.abc import Callable
from functools import partial

import torch
from applied_peers import ITEMS, Tensor, noise, seconds_a_call
from wanted import wanted

WIDTHS, CHECKED_ITEMS = (1, 3, 64), 1 << 20


def taken_rows(rows: int, is_sorted: bool, device: str) -> Tensor:
    position = torch.arange(rows, device=device)
    bits = position * 2654435761 % 2**32
    bits = (bits ^ (bits >> 15)) * 1540483477 % 2**32
    random = (bits ^ (bits >> 13)) % rows
    return ((position + random % 2).clamp(max=rows - 1) if is_sorted else random).int()


def spellings(peer: str, source: Tensor, indices: Tensor) -> list[Callable[[], Tensor]]:
    """Which is fastest differs from one workload to the next. Some convert any index but a 64-bit one first."""
    if peer == "NumPy":
        return [partial(source.numpy().take, indices.long().numpy(), 0)]
    return [partial(source.index_select, 0, indices), partial(source.__getitem__, indices.long())]


def main(peer: str, device: str) -> None:
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    x = noise(1, device)
    workloads = {f"take_{width}_{order}": (width, order) for width in WIDTHS for order in ("random", "sorted")}
    for name, (width, order) in wanted(workloads):
        rows = ITEMS // width
        source = x[: rows * width].view(rows, width).squeeze(1)
        calls = spellings(peer, source, taken_rows(rows, order == "sorted", device))
        checksum = float(torch.as_tensor(calls[0]()).view(-1)[-CHECKED_ITEMS:].double().square().sum())
        print(name, peer, min(seconds_a_call(call, wait) for call in calls), checksum, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
