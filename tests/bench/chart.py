"""Draws the ratios to other programs as bars, in SVG."""

from html import escape

from harness import Result

LETTER, BARS, ROW = 7, 340, 24  # pixels


def draw(results: list[Result]) -> str:
    shown = sorted((result for result in results if result.peer), key=lambda result: -result.ratio)
    labels = [f"{result.name} ({result.peer})" for result in shown]
    left = LETTER * max(map(len, labels), default=0) + 8
    scale = BARS / max((result.ratio for result in shown), default=1)
    height = ROW * (len(shown) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + BARS + 70}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="{ROW - 4}" font-weight="bold">Times as fast as the peer</text>',
    ]
    for row, (result, label) in enumerate(zip(shown, labels, strict=True)):
        y, width = ROW * (row + 2), result.ratio * scale
        parts += [
            f'<text x="{left - 8}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{y - 13}" width="{width:.1f}" height="17" fill="#7b2d8e"/>',
            f'<text x="{left + width + 6:.1f}" y="{y}">{result.ratio:.1f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
