"""Writes docs/operators.md from the profiles."""

from collections.abc import Iterable, Iterator, Mapping

import onnx

from ...config.profile import ANY_VALUE, FAILURES, USUAL_FORMS, Fault, Operator, Profile

INTRODUCTION = """\
# Operators

<!-- Generated from config/profiles by `python -m onnxlint.importer.probe --write`. -->

What each TVM release does with each operator, as [the probe](profiles.md) measured it. A limit with a release
in brackets holds only there. Faults that depend on several things at once, such as `auto_pad` with a
stride, are in the [rules](rules.md).
"""


def operator_table(profiles: list[Profile]) -> str:
    converted = sorted({op for profile in profiles for op in profile.operators})
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    rows = [_row(op, profiles) for op in converted]
    return "\n".join(
        [
            INTRODUCTION,
            "## Converted\n",
            "| operator | releases | limits |",
            "|---|---|---|",
            *rows,
            "\n## Not converted\n",
            "No release has a converter for these standard operators, or for any other of another domain.\n",
            _names(sorted(standard.difference(converted))) + ".\n",
        ]
    )


def _row(op: str, profiles: list[Profile]) -> str:
    operators = {profile.release: found for profile in profiles if (found := profile.operator(op))}
    releases_by_limit: dict[str, list[str]] = {}
    for release, operator in operators.items():
        for limit in _limits(operator):
            releases_by_limit.setdefault(limit, []).append(release)
    limits = (
        limit if len(releases) == len(operators) else f"{limit} ({', '.join(releases)})"
        for limit, releases in releases_by_limit.items()
    )
    return f"| `{op}` | {', '.join(operators)} | {'<br>'.join(limits)} |"


def _limits(operator: Operator) -> Iterator[str]:
    if "" not in operator.domains:
        yield f"only that of {_names(operator.domains)}"
    yield from _each("in the version of opset {}", operator.opsets)
    for version, facts in {None: operator.dtypes, **operator.older_dtypes}.items():
        when = f" in the version of opset {version}" if version else ""
        for name, by_fault in facts.items():
            yield from (f"{_verb(f)} with `{name}` of type {', '.join(by_fault[f])}{when}" for f in by_fault)
    yield from _each("at rank {}", operator.ranks)
    for name, by_value in operator.attributes.items():
        for value, fault in by_value.items():
            yield f"{_verb(fault)} with `{name if value == ANY_VALUE else f'{name}={value}'}`"
    yield from _each("with `{}`", operator.given)
    yield from _each("without `{}`", operator.omitted)
    yield from _each(
        "with an empty name for `{}`", {n: f for n, f in operator.blank.items() if n not in operator.omitted}
    )
    yield from _each("with `{}` as an output", operator.outputs)
    for name in operator.accepts:
        if missing := set(USUAL_FORMS) - operator.forms(name):
            yield f"`{name}` must be a constant" + (
                ", even with parameters kept" if "parameter" in missing else ""
            )
    for name, axes in operator.static.items():
        spelled = (f"{axis[:-1]} onward" if isinstance(axis, str) else str(axis) for axis in axes)
        yield f"`{name}` needs static sizes on axis {', '.join(spelled)}"


def _each(condition: str, faults: Mapping[str, Fault] | Mapping[int, Fault]) -> Iterator[str]:
    return (f"{_verb(fault)} {condition.format(key)}" for key, fault in faults.items())


def _verb(fault: Fault) -> str:
    return f"fails at {fault}" if fault in FAILURES else f"**wrong {fault}**"


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
