from ...rule import Rule


class NonstandardModel(Rule):
    """The model is not valid ONNX, in a way that TVM may overlook.

    ## Why it matters

    TVM does not check attribute names, an operator's list of types or shadowed names, so it may run the model
    as its author meant. ONNX Runtime refuses it, so nothing can confirm that. The model is linted, and is
    undecided at best.

    ## Example

    ```
    main (float[2] x) => (float[2] y) {
        y = LeakyRelu <slope = 0.2> (x)    # the attribute is called alpha
    }
    ```

    ## What to do

    Correct the node, or raise the opset to one in which the operator takes this attribute or type.
    """

    code = "MOD010"
    severity = "warning"
    undecided = True
