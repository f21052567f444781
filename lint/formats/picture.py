"""Lays out a chain of values as boxes and arrows, top to bottom, for the HTML report to draw."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...checks.finding import Step

WIDTH, HEIGHT = 264, 44
_GAP, _MARGIN = 20, 26
_MOST_STEPS = 30


class Box(NamedTuple):
    step: Step
    x: float
    y: float


class Picture(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    arrows: list[str]
    """SVG path data."""
    left_out: int


def draw(chain: Sequence[Step]) -> Picture:
    half = _MOST_STEPS // 2
    steps = list(chain if len(chain) <= _MOST_STEPS else [*chain[:half], *chain[-half:]])
    edges = _edges(steps)
    # Each value sits just above its first reader, so that constants do not all gather at the top.
    heights = [0] * len(steps)
    for source, reader in reversed(edges):
        heights[source] = max(heights[source], heights[reader] + 1)
    rows = defaultdict(list)
    for index, height in enumerate(heights):
        rows[height].append(index)

    width = max(map(len, rows.values())) * (WIDTH + _GAP) - _GAP + 2 * _MARGIN
    top, boxes = max(heights), {}
    for height, row in rows.items():
        left = (width - len(row) * (WIDTH + _GAP) + _GAP) / 2
        for column, index in enumerate(row):
            boxes[index] = Box(
                steps[index], left + column * (WIDTH + _GAP), 2 + (top - height) * (HEIGHT + _GAP)
            )
    arrows = [_arrow(boxes[source], boxes[reader]) for source, reader in edges]
    ordered = [boxes[index] for index in range(len(steps))]
    return Picture(width, top * (HEIGHT + _GAP) + HEIGHT + 4, ordered, arrows, len(chain) - len(steps))


def _edges(steps: Sequence[Step]) -> list[tuple[int, int]]:
    """Sorted by reader. Two loose ends in a row are joined, across the steps that were left out."""
    edges = {
        (source, reader)
        for reader, step in enumerate(steps)
        for source in range(reader)
        if steps[source].value in step.sources
    }
    read, reading = ({edge[end] for edge in edges} for end in (0, 1))
    edges |= {
        (index, index + 1)
        for index in range(len(steps) - 1)
        if index not in read and index + 1 not in reading
    }
    return sorted(edges, key=lambda edge: edge[::-1])


def _arrow(source: Box, reader: Box) -> str:
    if reader.y - source.y <= HEIGHT + _GAP:
        (x, y), (end_x, end_y) = (source.x + WIDTH / 2, source.y + HEIGHT), (reader.x + WIDTH / 2, reader.y)
        end_x += max(-WIDTH / 3, min(WIDTH / 3, x - end_x))
        x += max(-WIDTH / 3, min(WIDTH / 3, end_x - x))
        return f"M{x:g} {y:g}L{end_x:g} {end_y:g}"
    # A long arrow goes round the boxes between its ends.
    side = min(source.x, reader.x) - _MARGIN
    y, end_y = source.y + HEIGHT / 2, reader.y + HEIGHT / 2
    return f"M{source.x:g} {y:g}C{side:g} {y:g} {side:g} {end_y:g} {reader.x:g} {end_y:g}"
