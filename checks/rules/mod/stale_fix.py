from ...rule import Rule


class StaleFix(Rule):
    """A fixed model was made from an earlier version of its source.

    ## Why it matters

    `NAME.fixed.onnx` records the hashes of the model and the external data that it was made from. One of them
    has changed since, so shipping the fixed file would ship old weights or an old graph.

    ## What to do

    Run `--fix` on the source again. If the source no longer needs a fix, delete the fixed file.
    """

    code = "MOD014"
    severity = "warning"
