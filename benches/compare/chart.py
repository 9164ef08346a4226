"""The chart of CPU time per image: one panel of bars for each folder."""

from collections.abc import Iterator, Sequence
from html import escape

from contenders import FLOOR, OURS
from measure import Folder

LABELS = 176
PANEL = 240
# The room for a bar's figure, at its right.
FIGURE = 56
ROW = 22
TOP = 64
PANELS_ACROSS = 3
INK, FAINT, OUR_BAR, PEER_BAR = "#1f2328", "#59636e", "#0969da", "#afb8c1"


def figure(value: float) -> str:
    """Three significant digits, or a whole number."""
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(words)}</text>'


def panel(folder: Folder, left: int, top: int) -> Iterator[str]:
    bars = {who: ms for who, ms in folder.cpu_ms.items() if who != FLOOR}
    scale = (PANEL - FIGURE) / max(folder.cpu_ms.values())
    floor = folder.cpu_ms.get(FLOOR, 0) * scale
    yield text(left, top - 8, folder.name[-32:], 'font-weight="600"')
    for index, (who, ms) in enumerate(bars.items()):
        y, is_ours = top + index * ROW, who in OURS
        weight = 'font-weight="600"' if is_ours else ""
        if left == LABELS:
            yield text(left - 10, y + 12, who.name, f'text-anchor="end" {weight}')
        colour = OUR_BAR if is_ours else PEER_BAR
        yield f'<rect x="{left}" y="{y}" width="{ms * scale:.1f}" height="16" fill="{colour}"/>'
        yield text(left + max(ms * scale, floor) + 5, y + 12, figure(ms), weight)
    if floor:
        line = f"M{left + floor:.1f} {top - 3}v{len(bars) * ROW}"
        yield f'<path d="{line}" stroke="{INK}" stroke-dasharray="3 3"/>'


def svg(folders: Sequence[Folder]) -> str:
    panel_height = len(folders[0].cpu_ms.keys() - {FLOOR}) * ROW + 34
    width = LABELS + PANEL * min(max(len(folders), 2), PANELS_ACROSS)
    height = TOP + panel_height * -(-len(folders) // PANELS_ACROSS)
    title = "CPU milliseconds per image, on one worker (less is better)"
    legend = "Each panel has its own scale. Dashed: libjpeg-turbo decoding the JPEGs at 1/8 scale."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" font-family="system-ui, sans-serif" font-size="12" '
        f'fill="{INK}">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        text(16, 26, title, 'font-size="15" font-weight="600"'),
        text(16, height - 14, legend, f'fill="{FAINT}"'),
    ]
    for index, folder in enumerate(folders):
        down, across = divmod(index, PANELS_ACROSS)
        parts.extend(panel(folder, LABELS + across * PANEL, TOP + down * panel_height))
    return "\n".join([*parts, "</svg>\n"])
