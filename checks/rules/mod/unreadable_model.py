from ...rule import Rule


class UnreadableModel(Rule):
    """The file does not hold an ONNX model.

    ## Why it matters

    Nothing can be checked or compiled. The finding says what the file is instead: empty, cut short, a web
    page saved in place of a download, an archive, another framework's model, or text with a syntax error.

    ## What to do

    Download or copy the file again, or export the model to ONNX from the framework that made it.
    """

    code = "MOD001"
