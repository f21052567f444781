"""A quick run of the random graphs; `benchmarks/differential.py` is the long one."""

import pytest
from differential import judge, lint, try_fix
from onnxlint.importer.probe.stock import run_stock
from random_graphs import random_case

# After the first seeds come those on which the forecast and TVM have once disagreed.
SEEDS = [*range(30), 72, 146, 160]


@pytest.mark.parametrize("seed", SEEDS)
def test_forecast_and_fix_agree_with_tvm(seed):
    case = random_case(seed)
    findings = lint(case)
    assert judge(findings, run_stock(case)) in ("passed", "caught")
    if findings:
        outcome, detail = try_fix(case)
        assert outcome == "fixed", detail
