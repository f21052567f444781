"""The forecast and the fixes against real TVM, on random graphs.

python benchmarks/differential.py [--seeds FIRST LAST] [--fix] [--show]
"""

import argparse
from collections import Counter
from dataclasses import replace

import onnx
from onnxlint.checks.analysis import analyse
from onnxlint.checks.finding import Finding
from onnxlint.checks.registry import all_rules
from onnxlint.checks.site import Target
from onnxlint.config.profile import load_profile
from onnxlint.fixes.repair import repair
from onnxlint.graph.model import Model
from onnxlint.importer.probe.case import Case
from onnxlint.importer.probe.reference import difference, trials
from onnxlint.importer.probe.stock import Verdict, run_stock
from random_graphs import random_case


def lint(case: Case) -> list[Finding]:
    rules = [rule() for rule in all_rules() if not rule.opt_in]
    return analyse(Model(case.model), Target(load_profile(), case.keep_params), rules).findings


def judge(findings: list[Finding], truth: Verdict) -> str:
    """A NUM warning counts as catching a wrong result, and an undecided model as wrong either way."""
    has_error = any(finding.severity == "error" for finding in findings)
    is_warned = any(finding.code.startswith("NUM") for finding in findings)
    if truth.stage == "ok":
        return "false error" if has_error or any(finding.undecided for finding in findings) else "passed"
    return "caught" if has_error or (is_warned and truth.stage in ("run", "mismatch")) else "missed"


def try_fix(case: Case) -> tuple[str, str]:
    result = repair(Model(case.model), Target(load_profile(), case.keep_params))
    fixed = replace(case, model=result.model.proto)
    expected, got = trials(case), trials(fixed)
    faults = [difference(ours, theirs) for (_, ours), (_, theirs) in zip(got, expected, strict=False)]
    if len(got) < len(expected) or any(faults):
        return "harmed", str(faults)
    truth = run_stock(fixed)
    return ("fixed" if truth.stage == "ok" else "not fixed"), f"{truth} {[f.message for f in lint(fixed)]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 2000))
    parser.add_argument("--fix", action="store_true", help="also fix the graphs that have findings")
    parser.add_argument("--show", action="store_true", help="print the graphs that disagree")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for seed in range(*options.seeds):
        case = random_case(seed)
        if (truth := run_stock(case)).stage == "reference":
            continue
        findings = lint(case)
        outcomes = [(judge(findings, truth), f"{truth} {[f.message for f in findings]}")]
        outcomes += [try_fix(case)] if options.fix and findings else []
        for outcome, detail in outcomes:
            counts[outcome] += 1
            if outcome not in ("passed", "caught", "fixed"):
                print(
                    f"seed {seed}: {outcome}{' with parameters kept' * case.keep_params}: {detail}",
                    flush=True,
                )
                if options.show:
                    print(onnx.printer.to_text(case.model.graph))
    print(f"caught {counts['caught']}/{counts['caught'] + counts['missed']}", end=", ")
    print(f"false errors {counts['false error']}/{counts['false error'] + counts['passed']}")
    if options.fix:
        print(f"fixed {counts['fixed']}/{counts['fixed'] + counts['not fixed']}, harmed {counts['harmed']}")


if __name__ == "__main__":
    main()
