"""The report formats: a module each, loaded only when it is asked for."""

import importlib
import os
from typing import TextIO

from ..report import Report


def render(name: str, report: Report, *, colour: bool = False) -> str:
    module = importlib.import_module(f"{__name__}.{name}")
    return module.render(report, colour=True) if colour and name == "text" else module.render(report)


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")
