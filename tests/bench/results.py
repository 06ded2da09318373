"""Shows the benchmarks' results, as tables and as a chart."""

Results = dict[str, dict[str, float]]  # by workload, then by who was timed

HEADLINES = {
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


def draw_chart(panels: dict[str, Results]) -> str:
    """A bar for each workload: ufunc's speed over that of the best peer for it. Bars stop at 2."""
    width, row, label, unit = 440, 20, 105, 100
    shapes = []
    for column, (title, results) in enumerate(panels.items()):
        left = column * width + label
        names = [name for name in HEADLINES[title].split() if len(results.get(name, {})) > 1]
        shapes.append(f'<text x="{left - label + 8}" y="20" font-weight="bold">{title}: speed of ufunc over the best peer\'s</text>')
        for index, name in enumerate(names):
            time, peer = peers_of(results[name])[0]
            speed, top = time / results[name]["ufunc"], 34 + index * row
            length = unit * min(speed, 2)
            shapes.append(f'<text x="{left - 6}" y="{top + 11}" text-anchor="end">{name}</text>')
            shapes.append(f'<rect x="{left}" y="{top}" width="{length:.1f}" height="14" fill="{"#2a7ab0" if speed >= 0.99 else "#c98a2b"}"/>')
            shapes.append(f'<text x="{left + max(length, unit) + 5:.1f}" y="{top + 11}">{speed:.2f} × {peer.replace("-native-", " ")}</text>')
        shapes.append(f'<path d="M{left + unit} 30v{len(names) * row + 2}" stroke="#222" stroke-dasharray="3"/>')
    size = f'width="{width * len(panels)}" height="{44 + 14 * row}"'
    body = "\n".join(shapes)
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">\n<rect {size} fill="#fff"/>\n{body}\n</svg>\n'
