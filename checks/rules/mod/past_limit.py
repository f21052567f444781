from ...rule import Rule


class PastLimit(Rule):
    """The model is larger or more deeply nested than onnxlint takes on.

    ## Why it matters

    A small file can describe a graph that would take all memory to expand. The limits, which are in
    docs/files.md, are far above what real models need.

    ## What to do

    Store weights as external data, use the binary format, or split the model.
    """

    code = "MOD008"
