"""Measures in which forms, and with how much known of its shape, each input may reach a converter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ...config.profile import USUAL_FORMS, WRONG_RESULTS
from .outcomes import faults, outcome, works
from .sample import Sample


def probe_forms(sample: Sample, others: Sequence[Sample], extras: Mapping[int, Sample]) -> dict[str, dict]:
    """`others` are samples of other ranks; `extras` have inputs that `sample` leaves out."""
    indices = [index for index, operand in sample.operands.items() if operand.form != "sequence"]
    holders = dict.fromkeys(indices, sample) | dict(extras)
    found: dict[int, dict[str, str]] = {index: {} for index in sorted(holders)}
    for form in USUAL_FORMS:
        changed = [index for index in indices if sample.operands[index].form != form]
        all_work = len(changed) > 1 and works(sample.with_form(form, changed))
        for index, holder in holders.items():
            is_known = holder.operands[index].form == form or (all_work and index in changed)
            found[index][form] = "ok" if is_known else outcome(holder.with_form(form, [index]).case())
    for index, holder in holders.items():
        by_rank = {s.operands[index].array.ndim: s for s in (*others, holder) if index in s.operands}
        if 1 in by_rank and holder.allows(index, "int64"):
            found[index]["shape"] = _as_integers(by_rank[1], index, "shape")
        if 0 in by_rank:
            found[index]["scalar"] = _as_scalar(by_rank[0], index)
    named: dict[str, dict[str, str]] = {}
    for index, outcomes in found.items():
        named.setdefault(sample.input_name(index), outcomes)
    accepts = {name: _giving(outcomes, ["ok"]) for name, outcomes in named.items()}
    return {
        "accepts": {name: forms for name, forms in accepts.items() if forms != list(USUAL_FORMS)},
        "misreads": {name: forms for name in named if (forms := _giving(named[name], WRONG_RESULTS))},
    }


def _as_integers(sample: Sample, index: int, form: str) -> str:
    return outcome(sample.with_dtype(index, "int64").with_form(form, [index]).case())


def _as_scalar(sample: Sample, index: int) -> str:
    """As the integer that it is, or else cast to the type of the sample."""
    if sample.allows(index, "int64") and _as_integers(sample, index, "scalar") == "ok":
        return "ok"
    found = outcome(sample.with_form("scalar", [index]).case())
    # A scalar that is returned comes back as a Python number, which says nothing of the converter.
    return "ok" if found == "dtype" and works(sample) else found


def _giving(outcomes: Mapping[str, str], wanted: Iterable[str]) -> list[str]:
    return [form for form, found in outcomes.items() if found in wanted]


def probe_shaped(sample: Sample) -> list[str]:
    """The inputs that import as tensors, but not as tensors of unknown shape."""
    names = (
        sample.input_name(index)
        for index, operand in sample.operands.items()
        if operand.array.ndim
        and operand.form != "sequence"
        and works(sample.with_form("tensor", [index]), import_only=True)
        and not works(sample.with_form("unshaped", [index]), import_only=True)
    )
    return list(dict.fromkeys(names))


def probe_static(sample: Sample) -> dict[str, list[int | str]]:
    """The axes that fail when they are symbolic. Axes of one size share their symbol."""
    shapes = {at: operand.array.shape for at, operand in sample.operands.items() if operand.form == "tensor"}
    sizes = {size for shape in shapes.values() for size in shape} - {1}
    if not sizes or works(replace(sample, symbolic=sizes)):
        return {}
    needed = faults((size, replace(sample, symbolic=[size])) for size in sizes)
    found = {sample.input_name(at): _axes([size in needed for size in shape]) for at, shape in shapes.items()}
    return {name: axes for name, axes in found.items() if axes}


def _axes(is_needed: list[bool]) -> list[int | str]:
    """Spelled to carry over to other ranks: the last axis alone is -1, and a run up to it is open-ended."""
    rank = len(is_needed)
    start = max((axis + 1 for axis in range(rank) if not is_needed[axis]), default=0)
    tail = [] if start == rank else [-1] if 0 < start == rank - 1 else [f"{start}:"]
    return [*(axis for axis in range(start) if is_needed[axis]), *tail]
