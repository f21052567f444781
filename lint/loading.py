"""Reads and validates a model, and reports what is wrong with it as findings."""

from pathlib import Path

import onnx

from ..checks.finding import Finding
from ..checks.rules.mod.unreadable_model import UnreadableModel
from ..graph.faults import ModelError
from ..graph.model import Model
from ..graph.reading import read_model


def load(source: Path | onnx.ModelProto) -> tuple[Model | None, list[Finding]]:
    """The model is None if it cannot be analysed. It may come with findings: then linting goes on."""
    try:
        return read_model(source), []
    except ModelError as error:
        return None, [UnreadableModel.finding(error.fault.message, error.fault.help)]
