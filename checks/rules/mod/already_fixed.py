from ...rule import Rule


class AlreadyFixed(Rule):
    """`--fix` left a fixed model alone, because its source is beside it.

    ## Why it matters

    Every result is made from the source and compared with it. Fixing results again would pile up files such
    as `NAME.fixed.fixed.onnx` with each run over a folder.

    ## What to do

    Run `--fix` on the source, or name an output with `-o`.
    """

    code = "MOD015"
    severity = "note"
