from ...rule import Rule


class InvalidGraph(Rule):
    """The graph breaks ONNX's rules of structure.

    ## Why it matters

    A graph with a cycle, a name that is undefined or defined twice, a recursive function, an untyped input,
    or no opset has no meaning. TVM stops with a `KeyError`, or guesses.

    ## Example

    ```
    main (float[2] x) => (float[2] y) {
        y = Add(x, bias)    # nothing defines bias
    }
    ```

    ## What to do

    Exporters seldom write such graphs; scripts that edit them do. Export the model again, and run
    `onnx.checker.check_model` after each edit to find the one that breaks it.
    """

    code = "MOD003"
