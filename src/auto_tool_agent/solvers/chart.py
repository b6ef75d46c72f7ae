"""Score by evaluation, as SVG. It is redrawn after each one, for which matplotlib is too slow."""

from collections.abc import Iterator, Sequence

from auto_tool_agent.solvers.selection import Candidate

_LEFT, _RIGHT, _TOP, _BOTTOM, _FAILED = 90, 620, 45, 280, 305


def chart(candidates: Sequence[Candidate]) -> Iterator[str]:
    values = [one.score.value for one in candidates if one.score.value is not None] or [0.0]
    low, high = min(values), max(values)

    def x(number: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (number - 0.5) / len(candidates), 1)

    def y(value: float) -> float:
        share = (value / 2 - low / 2) / (high / 2 - low / 2 or 1)  # halved, so that no difference overflows
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    what = "Score" if any(one.score.measured for one in candidates) else "Rung (judged, not measured)"
    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 350" font-family="sans-serif" font-size="13">\n'
    yield '<rect width="640" height="350" fill="white"/>\n'
    yield f'<text x="{_LEFT}" y="22">{what} by evaluation; the line is the best so far</text>\n'
    levels = {y(value): f"{value:.6g}" for value in (low, low / 2 + high / 2, high)} | {_FAILED: "failed"}
    for height, label in levels.items():
        yield f'<path d="M{_LEFT} {height}H{_RIGHT}" stroke="#ddd"/>'
        yield f'<text x="{_LEFT - 8}" y="{height}" dy="4" text-anchor="end">{label}</text>\n'
    best, line = None, ""
    for one in candidates:
        value = one.score.value
        if value is not None and (best is None or value > best):
            best, line = value, f"{line}H{x(one.id)}V{y(value)}" if line else f"M{x(one.id)} {y(value)}"
        height, colour = (_FAILED, "#c33") if value is None else (y(value), "#36c")
        yield f'<circle cx="{x(one.id)}" cy="{height}" r="4" fill="{colour}"/>\n'
    for one in candidates[:: len(candidates) // 12 + 1]:
        yield f'<text x="{x(one.id)}" y="332" text-anchor="middle">{one.id}</text>\n'
    if line:
        yield f'<path d="{line}H{_RIGHT}" fill="none" stroke="#36c" stroke-width="2"/>\n'
    yield "</svg>\n"
