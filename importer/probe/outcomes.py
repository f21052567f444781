"""Verdicts in the words of a profile."""

from collections.abc import Iterable
from typing import TypeVar

from .case import Case
from .sample import Sample
from .stock import run_stock

Key = TypeVar("Key")


class ProbeError(Exception):
    """The probe cannot measure something, so a maintainer has to mend a sample or a defect."""


def outcome(case: Case, *, import_only: bool = False) -> str:
    """`ok`, a `Fault`, or `reference` for a model that no runtime takes."""
    stage, detail = run_stock(case, import_only=import_only)
    return detail.split()[0] if stage == "mismatch" else stage


def works(sample: Sample, *, import_only: bool = False) -> bool:
    return outcome(sample.case(), import_only=import_only) == "ok"


def faults(variants: Iterable[tuple[Key, Sample]]) -> dict[Key, str]:
    outcomes = ((key, outcome(sample.case())) for key, sample in variants)
    return {key: found for key, found in outcomes if found not in ("ok", "reference")}
