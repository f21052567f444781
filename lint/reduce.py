"""`--reduce`: the smallest models that fail as a model does."""

from collections.abc import Sequence
from pathlib import Path

from ..checks.finding import Finding
from ..config.settings import Settings
from ..graph.model import Model


def reduce(model: Model, findings: Sequence[Finding], settings: Settings, folder: Path) -> list[Path]:
    """Writes a model in ONNX text and a script for each kind of failure, and returns the files."""
    raise NotImplementedError
