from ...rule import Rule


class InvalidTensor(Rule):
    """A stored tensor's data does not match its shape and type.

    ## Why it matters

    TVM cannot turn it into an array, and stops at import even if nothing uses the tensor.

    ## What to do

    Export the model again. If a script changes a tensor's shape or type, it must replace the data too, as
    `onnx.numpy_helper.from_array` does.
    """

    code = "MOD006"
