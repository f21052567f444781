from ...rule import Rule


class UnverifiedFix(Rule):
    """The fixed model was written, but could not be compared with the original.

    ## Why it matters

    The comparison needs ONNX Runtime to run the original, on inputs that it accepts. Without it, nothing has
    confirmed that the rewrites keep this model's results, so the model is undecided at best.

    ## What to do

    Give real inputs with `--inputs`. If ONNX Runtime lacks one of the model's operators or types, compare the
    two models yourself before you ship the fixed one.
    """

    code = "MOD013"
    severity = "warning"
    undecided = True
