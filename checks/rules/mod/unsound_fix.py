from ...rule import Rule


class UnsoundFix(Rule):
    """The fixed model does not compute what the original does, so it was not written.

    ## Why it matters

    Each result is validated, and compared with the original in ONNX Runtime. A fix that changes results is
    worse than none.

    ## What to do

    With `--unsafe-fixes`, an assumption does not hold for this model: run without it. With `--dim` or
    `--shape`, check that the model accepts those sizes. Otherwise this is a fault in onnxlint: please report
    it, with the output of `--diff`.
    """

    code = "MOD012"
