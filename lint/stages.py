"""The real stages, as findings: import, build and verify a model; compare a fixed one with its original."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..checks.finding import Finding
from ..config.settings import Settings, Stage
from ..graph.model import Model
from ..importer.compiled import Compiled
from ..importer.measurements import Measurements
from .report import StageResult


@dataclass
class StageOutcome:
    stages: dict[Stage, StageResult]
    """For import, build and verify; those not reached are skipped."""
    findings: list[Finding] = field(default_factory=list)
    reproduction: tuple[str, ...] = ()
    """The lines of stock TVM that do what passed."""
    measurements: Measurements | None = None
    """Of a build that passed. `dataclasses.asdict` gives its JSON, and `summary()` a line of text."""
    files: tuple[Path, ...] = ()
    """What `--library` wrote: the library, its manifest, and its parameters if they are kept."""
    compiled: Compiled | None = None
    """For the Python API: `.module` is the Relax module, and calling it runs the model."""


@dataclass(frozen=True)
class Comparison:
    status: Literal["same", "differs", "could not run"]
    reason: str = ""


def run_stages(model: Model, settings: Settings, progress: Callable[[str], None]) -> StageOutcome:
    """Takes a pinned model through the stages up to `settings.until`.

    Raises `SettingsError` for a wrong release, target or inputs file, and for a library that cannot be written.
    """
    raise NotImplementedError


def compare(original: Model, fixed: Model, settings: Settings) -> Comparison:
    """Whether a fixed model computes what its original does, in ONNX Runtime. Never imports TVM."""
    raise NotImplementedError
