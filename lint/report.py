"""The result of a run: what the Python API returns and every format renders."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "undecided", "skipped"]


@dataclass(frozen=True)
class StageResult:
    status: Status
    seconds: float | None = None
