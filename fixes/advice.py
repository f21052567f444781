"""Adds to each finding what would mend it: a fix, another release or setting, or pinned dimensions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..checks.analysis import analyse
from ..checks.finding import Finding, Fix
from ..checks.registry import all_rules
from ..checks.site import Subject, Target
from ..config.profile import load_profile, releases
from .pins import dimensions_to_pin
from .repair import Change, Repair, repair

_MOST_STEPS = 12
_BY_OTHERS = Fix("safe", "the fixes around it mend this too")


def advise(subject: Subject, findings: Sequence[Finding]) -> list[Finding]:
    """A finding has a fix if trying the fixes, in memory, gets rid of it."""
    if not any(finding.consequence for finding in findings):
        return list(findings)
    model, target, graph = subject.model, subject.target, subject.graph
    codes = {finding.code for finding in findings}
    outcome = repair(model, target, graph=graph, selected=codes)
    advised = _with_fixes(findings, outcome)
    if outcome.skipped_unsafe:
        advised = _with_fixes(advised, repair(model, target, unsafe=True, graph=graph, selected=codes))
    stuck = {
        f.node for f in advised if f.node and f.severity == "error" and not (f.fix and f.fix.safety == "safe")
    }
    pins = dimensions_to_pin(subject, stuck)
    alternatives = list(_alternatives(subject, codes))
    return [
        replace(finding, notes=(*finding.notes, *_notes(finding, alternatives, pins.get(finding.node or ""))))
        for finding in advised
    ]


def _with_fixes(findings: Sequence[Finding], outcome: Repair) -> list[Finding]:
    changes = {change.node or change.op: change for change in reversed(outcome.changes)}
    assumption = next((change for change in outcome.changes if change.safety == "unsafe"), None)

    def advised(finding: Finding) -> Finding:
        if finding.fix or not finding.consequence or not changes or finding.node in outcome.unfixed:
            return finding
        change: Change | None = changes.get(finding.node or finding.code)
        if change is None:
            fix = Fix("unsafe", assumption.description) if assumption else _BY_OTHERS
            return replace(finding, fix=fix) if finding.node else finding
        # What the safe fixes alone did not mend rests on some unsafe one.
        fix = Fix(
            "unsafe" if assumption else "safe",
            (change if change.safety == "unsafe" else assumption or change).description,
        )
        return replace(finding, fix=fix, fixed_chain=tuple(change.steps[-_MOST_STEPS:]))

    return [advised(finding) for finding in findings]


def _alternatives(subject: Subject, codes: set[str]) -> Iterator[tuple[str, set[str | None]]]:
    """Other ways to import the model, each with the places at which it still goes wrong."""
    target = subject.target
    index = releases().index(target.profile.release)
    others = [
        (
            f"works {'from' if position > index else 'in'} TVM {release}",
            replace(target, profile=load_profile(release)),
        )
        for position, release in enumerate(releases())
        if position != index
    ]
    if target.keep_params:
        others.append(("works without --keep-params", Target(target.profile)))
    rules = [rule() for rule in all_rules() if not rule.opt_in or rule.code in codes]
    for note, other in others:
        remaining = [f for f in analyse(subject.model, other, rules, subject.graph).findings if f.consequence]
        yield note, {place for finding in remaining for place in (finding.node, finding.cause) if place}


def _notes(
    finding: Finding, alternatives: list[tuple[str, set[str | None]]], pins: Sequence[str] | None
) -> Iterator[str]:
    if finding.consequence:
        yield from (note for note, places in alternatives if places.isdisjoint((finding.node, finding.cause)))
    if pins:
        yield f"works once pinned: run with --fix {' '.join(pins)}"
