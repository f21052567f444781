"""Probes the installed TVM, and writes its profile or checks the committed one."""

import argparse
import difflib
import multiprocessing
import sys
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import tvm
import yaml
from tvm.relax.frontend.onnx.onnx_frontend import _get_convert_map

from ...config.profile import load_profile, profile_path, release_of, releases
from .case import read_case
from .dtypes import probe_storage
from .operator_table import operator_table
from .operators import probe_operator
from .outcomes import ProbeError, outcome

DEFECTS = Path(__file__).with_name("defects")
TABLE = Path(__file__).parents[2] / "docs" / "operators.md"
SECTIONS = ("dtypes", "defects", "operators")
HEADER = (
    "# What TVM {} does, as `python -m onnxlint.importer.probe --write` measured it. See docs/profiles.md.\n"
)

Subject = tuple[str, str]
"""A section of the profile and a name in it."""


def subjects() -> list[Subject]:
    # The importer converts If itself, outside its table.
    operators = sorted([*_get_convert_map(), "If"])
    defects = sorted(path.stem for path in DEFECTS.glob("*.onnxtxt"))
    return [
        ("dtypes", "input"),
        ("dtypes", "initializer"),
        *(("defects", name) for name in defects),
        *(("operators", op) for op in operators),
    ]


def probe(subject: Subject) -> Any:
    section, name = subject
    if section == "dtypes":
        return probe_storage(name)
    if section == "operators":
        return probe_operator(name)
    if (found := outcome(read_case(DEFECTS / f"{name}.onnxtxt"))) == "reference":
        raise ProbeError(f"no reference runtime can run the defect {name}")
    return found


def measure(only: Collection[str], jobs: int | None) -> dict[Subject, Any]:
    everything = subjects()
    if unknown := set(only) - {word for subject in everything for word in subject}:
        raise ProbeError(f"no operator, defect or section is called {', '.join(sorted(unknown))}")
    wanted = [subject for subject in everything if not only or set(subject) & set(only)]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        return dict(zip(wanted, pool.map(probe, wanted), strict=True))


def merge(known: dict[str, Any], measured: dict[Subject, Any]) -> dict[str, Any]:
    """The whole profile, less the operators and defects that are gone."""
    facts: dict[str, Any] = {section: {} for section in SECTIONS}
    for section, name in subjects():
        if (fact := measured.get((section, name), known.get(section, {}).get(name))) is not None:
            facts[section][name] = fact
    return facts


def render(release: str, facts: dict[str, Any]) -> str:
    """A line for each fact, so that a diff between releases reads well."""
    lines = []
    for section, named in facts.items():
        lines.append(f"{section}:" if named else f"{section}: {{}}")
        for name, fact in named.items():
            if isinstance(fact, dict) and fact:
                lines += [f"  {name}:", *(f"    {_line(*item)}" for item in fact.items())]
            else:
                lines.append(f"  {_line(name, fact)}")
    return HEADER.format(release) + "\n".join(lines) + "\n"


def _line(key: str, value: Any) -> str:
    return yaml.safe_dump({key: value}, default_flow_style=True, sort_keys=False, width=sys.maxsize).strip()[
        1:-1
    ]


def main() -> int:
    parser = argparse.ArgumentParser("python -m onnxlint.importer.probe", description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--write", action="store_true", help="write the profile, and the docs made from it")
    action.add_argument(
        "--check", action="store_true", help="print how the profile differs, and fail if it does"
    )
    parser.add_argument(
        "only", nargs="*", help=f"operators, defects or sections ({', '.join(SECTIONS)}); all by default"
    )
    parser.add_argument("--jobs", type=int, help="parallel processes; one per core by default")
    options = parser.parse_args()

    release = release_of(tvm.__version__)
    path = profile_path(release)
    if options.only and not path.exists():
        parser.error(f"there is no profile of TVM {release} yet, so everything must be probed")
    try:
        measured = measure(options.only, options.jobs)
    except ProbeError as error:
        parser.exit(2, f"error: {error}\n")
    before = path.read_text(encoding="utf-8") if path.exists() else ""
    after = render(release, merge(yaml.safe_load(before) or {}, measured))
    sys.stdout.writelines(
        difflib.unified_diff(before.splitlines(True), after.splitlines(True), path.name, "measured", n=1)
    )
    if options.write:
        path.write_text(after, encoding="utf-8")
        if TABLE.parent.is_dir():
            TABLE.write_text(operator_table([load_profile(known) for known in releases()]), encoding="utf-8")
    return int(options.check and before != after)


if __name__ == "__main__":
    sys.exit(main())
