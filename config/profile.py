"""What one TVM release does with each operator, as `python -m onnxlint.importer.probe` measured it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import yaml

FOLDER = Path(__file__).with_name("profiles")

Fault = Literal["import", "build", "run", "shape", "dtype", "values"]
"""The stage at which TVM stops, or what is wrong about its result."""

FAILURES: tuple[Fault, ...] = ("import", "build", "run")
WRONG_RESULTS: tuple[Fault, ...] = ("shape", "dtype", "values")
USUAL_FORMS = ("constant", "parameter", "tensor")
ANY_VALUE = "any"
"""Stands for every value of an attribute but its default."""


@dataclass(frozen=True)
class Operator:
    """Where a converter departs from the spec. Inputs and outputs go by their names in the ONNX schema."""

    domains: Sequence[str] = ("",)
    """The domains whose operator of this name it implements."""
    opsets: Mapping[int, Fault] = field(default_factory=dict)
    """By the opset in which that version of the operator first appears."""
    dtypes: Mapping[str, Mapping[Fault, list[str]]] = field(default_factory=dict)
    older_dtypes: Mapping[int, Mapping[str, Mapping[Fault, list[str]]]] = field(default_factory=dict)
    """In place of `dtypes`, for older versions that other code converts."""
    ranks: Mapping[int, Fault] = field(default_factory=dict)
    """By the rank of the first input."""
    attributes: Mapping[str, Mapping[str, Fault]] = field(default_factory=dict)
    given: Mapping[str, Fault] = field(default_factory=dict)
    """Optional inputs that must be left out."""
    omitted: Mapping[str, Fault] = field(default_factory=dict)
    """Optional inputs that the list of inputs must reach."""
    blank: Mapping[str, Fault] = field(default_factory=dict)
    """Optional inputs that must not be skipped with an empty name."""
    outputs: Mapping[str, Fault] = field(default_factory=dict)
    accepts: Mapping[str, list[str]] = field(default_factory=dict)
    misreads: Mapping[str, list[str]] = field(default_factory=dict)
    shaped: list[str] = field(default_factory=list)
    static: Mapping[str, list[int | str]] = field(default_factory=dict)
    """Axes that must not be symbolic; `2:` is every axis from the third on."""

    def forms(self, input_name: str) -> frozenset[str]:
        """The forms in which an input may arrive and give the right result."""
        return frozenset(self.accepts.get(input_name, USUAL_FORMS))

    def misread_forms(self, input_name: str) -> frozenset[str]:
        """The forms of an input that import, and give a wrong result."""
        return frozenset(self.misreads.get(input_name, ()))

    @property
    def needs_shape(self) -> frozenset[str]:
        """The inputs whose shape the converter reads."""
        return frozenset(self.shaped)

    def static_axes(self, input_name: str, rank: int) -> tuple[int, ...]:
        """The axes of an input that must not be symbolic."""
        axes: set[int] = set()
        for entry in self.static.get(input_name, ()):
            if isinstance(entry, str):
                axes.update(range(int(entry.removesuffix(":")), rank))
            elif -rank <= entry < rank:
                axes.add(entry % rank)
        return tuple(sorted(axes))

    def dtypes_of(self, version: int) -> Mapping[str, Mapping[Fault, list[str]]]:
        return {**self.dtypes, **self.older_dtypes[version]} if version in self.older_dtypes else self.dtypes

    def attribute_fault(self, name: str, value: object) -> Fault | None:
        """For a value that is not the attribute's default."""
        faults = self.attributes.get(name, {})
        return faults.get(ANY_VALUE) or faults.get(str(value))


@dataclass(frozen=True, eq=False)
class Profile:
    release: str
    requested: str
    """The release that was asked for: not `release` if there is no profile of it."""
    operators: Mapping[str, Operator] = field(repr=False)
    defects: Mapping[str, Fault | Literal["ok"]] = field(repr=False)
    """What the release does with each model in `importer/probe/defects`."""
    dtypes: Mapping[str, Mapping[Fault, list[str]]] = field(repr=False)
    """The element types that an `input` or an `initializer` cannot have."""

    def operator(self, op: str) -> Operator | None:
        """None if there is no converter of that name."""
        return self.operators.get(op)

    def storage_fault(self, place: str, dtype: str) -> Fault | None:
        return fault_of(self.dtypes[place], dtype)

    def fault(self, defect: str) -> Fault | None:
        outcome = self.defects[defect]
        return None if outcome == "ok" else outcome

    def has(self, defect: str) -> bool:
        return self.fault(defect) is not None


@cache
def releases() -> tuple[str, ...]:
    """The releases that have a profile, oldest first."""
    return tuple(sorted((path.stem.removeprefix("tvm-") for path in FOLDER.glob("tvm-*.yaml")), key=_number))


def profile_path(release: str) -> Path:
    return FOLDER / f"tvm-{release}.yaml"


def release_of(version: str) -> str:
    """`0.27` for `0.27.0.post1`."""
    if not (match := re.match(r"v?(\d+\.\d+)", version)):
        raise ValueError(f"{version!r} is not a TVM release; write it like {releases()[-1]}")
    return match[1]


@cache
def installed_release() -> str | None:
    """The release that `import tvm` would load, be it a wheel or a source tree, found without loading it."""
    spec = find_spec("tvm")
    if spec is None or spec.origin is None:
        return None
    for name in ("_version.py", "libinfo.py", "__init__.py"):
        path = Path(spec.origin).with_name(name)
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        if match := re.search(r"""__version__ = (?:version = )?["'](\d+\.\d+)""", text):
            return match[1]
    return None


def load_profile(release: str | None = None) -> Profile:
    """The profile of a release, else of the nearest one. By default the installed one, else the newest."""
    requested = release_of(release or installed_release() or releases()[-1])
    nearest = min(reversed(releases()), key=lambda known: abs(_number(known) - _number(requested)))
    return replace(_read(nearest), requested=requested)


@cache
def _read(release: str) -> Profile:
    facts = yaml.load(profile_path(release).read_bytes(), yaml.CSafeLoader)
    operators = {op: Operator(**entry) for op, entry in facts["operators"].items()}
    return Profile(release, release, operators, facts["defects"], facts["dtypes"])


def fault_of(dtypes: Mapping[Fault, list[str]], dtype: str) -> Fault | None:
    return next((fault for fault, names in dtypes.items() if dtype in names), None)


def _number(release: str) -> int:
    major, minor = release.split(".")
    return 1000 * int(major) + int(minor)
