"""Shows the benchmarks' results, as tables and as a chart."""

from statistics import geometric_mean

Results = dict[str, dict[str, float]]  # by workload, then by who was timed

APPLIED = (
    "row_cosine softmax_64 softmax_4096 kmeans_assign nbody sum_middle sum_channels argmax_rows cumsum_rows stencil5 stencil7 "
    "table_1k table_4m nchw_to_nhwc complex_mul complex_exp matvec3 deposit scatter_max small_dot"
)
HEADLINES = {
    "Applied, GPU": APPLIED,
    "Applied, all cores": APPLIED,
    "GPU": "axpy atan2 polar black_scholes add_u8 row_bcast rgb_norm transposed ssd sum_axis0 sum_axis1 cumsum small_call host_atan2",
    "CPU, one thread": "axpy atan2 polar black_scholes haversine mandelbrot add_u8 row_bcast rgb_norm transposed ssd sum_axis0 sum_axis1 cumsum",
}


def peers_of(times: dict[str, float]) -> list[tuple[float, str]]:
    """The fastest first."""
    return sorted((time, peer) for peer, time in times.items() if peer != "ufunc")


def print_table(title: str, results: Results, scale: float) -> None:
    print(f"\n{title}; the ratio is ufunc's time over the best peer's")
    for workload, times in results.items():
        if "ufunc" not in times:
            continue
        peers = peers_of(times)
        ratio = f"{times['ufunc'] / peers[0][0]:.3f}" if peers else ""
        print(f"{workload:20} {times['ufunc'] * scale:9.4g} {ratio:>7}  " + ", ".join(f"{peer} {time * scale:.4g}" for time, peer in peers))
    if all(len(results.get(name, {})) > 1 for name in APPLIED.split()):
        mean = geometric_mean(results[name]["ufunc"] / peers_of(results[name])[0][0] for name in APPLIED.split())
        print(f"The geometric mean of the ratios in the chart is {mean:.3f}.")


def draw_chart(panels: dict[str, Results]) -> str:
    """A bar for each workload: ufunc's speed over that of the best peer for it. Bars stop at 2."""
    width, row, label, unit = 440, 20, 105, 100
    shapes = []
    ends = [0, 0]  # of the GPU's column and of the CPU's
    for title, results in panels.items():
        column = 0 if "GPU" in title else 1
        left, start = column * width + label, ends[column]
        names = [name for name in HEADLINES[title].split() if len(results.get(name, {})) > 1]
        ends[column] += 44 + len(names) * row
        shapes.append(f'<text x="{left - label + 8}" y="{start + 20}" font-weight="bold">{title}: speed of ufunc over the best peer\'s</text>')
        for index, name in enumerate(names):
            time, peer = peers_of(results[name])[0]
            speed, top = time / results[name]["ufunc"], start + 34 + index * row
            length = unit * min(speed, 2)
            shapes.append(f'<text x="{left - 6}" y="{top + 11}" text-anchor="end">{name}</text>')
            shapes.append(f'<rect x="{left}" y="{top}" width="{length:.1f}" height="14" fill="{"#2a7ab0" if speed >= 0.99 else "#c98a2b"}"/>')
            shapes.append(f'<text x="{left + max(length, unit) + 5:.1f}" y="{top + 11}">{speed:.2f} × {peer.replace("-native-", " ")}</text>')
        shapes.append(f'<path d="M{left + unit} {start + 30}v{len(names) * row + 2}" stroke="#222" stroke-dasharray="3"/>')
    size = f'width="{2 * width}" height="{max(ends)}"'
    body = "\n".join(shapes)
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">\n<rect {size} fill="#fff"/>\n{body}\n</svg>\n'
