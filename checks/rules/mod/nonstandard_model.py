from ...rule import Rule


class NonstandardModel(Rule):
    """The model is not valid ONNX, in a way that TVM may overlook.

    ## Why it matters

    TVM does not check attribute names, an operator's list of types, shadowed names or the declared
    outputs, so it may run the model as its author meant. Unless ONNX Runtime takes the model too, nothing can
    confirm that. The model is linted, and is undecided until it is verified.

    ## Example

    ```
    main (float[2] x) => (float[2] y) {
        y = LeakyRelu <slope = 0.2> (x)    # the attribute is called alpha
    }
    ```

    ## What to do

    Correct the node, or raise the opset to one in which the operator takes this attribute or type. `--fix`
    corrects the declared shape of an output.
    """

    code = "MOD010"
    severity = "warning"
    undecided = True
