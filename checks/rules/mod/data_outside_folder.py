from ...rule import Rule


class DataOutsideFolder(Rule):
    """A tensor's external data is outside the model's folder.

    ## Why it matters

    Such a model could make a tool read any file on the machine, and build it into a library. onnxlint never
    reads that data, and `onnx.load` refuses it. A symbolic link may lead into the model's folder, or into the
    folder that the model's own link leads to, as in a Hugging Face cache.

    ## Example

    ```
    external_data { key: "location" value: "../../.ssh/id_rsa" }
    ```

    ## What to do

    If you trust the model, put its data in its folder, and save it with a relative location.
    """

    code = "MOD009"
