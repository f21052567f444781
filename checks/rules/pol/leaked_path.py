import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import onnx

from ....config.files import matches
from ....graph import protos
from ...rule import ModelRule, Problem
from ...site import Subject

# Node names look like paths too, so a Unix path needs a usual top folder or a usual file ending.
_PATH = r"""(?x) (?<![\w/.\\:-]) (?:
      (?: [A-Za-z]:[\\/] | \\\\\w | file:// | ~/ | /(?:home|Users|root|tmp|mnt|opt|usr|var|srv|workspace)/ )
      [^\s"',()]+
    | / [^\s"',():]{1,300} \.(?:py|ipynb|pt|pth|ckpt|bin|h5|pb|onnx|safetensors|json|yaml) (?![\w/])
)"""


class LeakedPath(ModelRule):
    """The model's metadata holds file paths from the machine that exported it.

    ## Why it matters

    PyTorch's exporters store a stack trace with each node. A published model then shows user names,
    folder layouts and lines of source code.

    ## Example

    ```yaml
    extend-select: [leaked-path]
    options:
      leaked-path: {allow: ["/opt/build/*"]}
    ```

    ## What to do

    Clear the metadata in the copy that you publish, and keep it in the one that you debug: onnxlint reads
    it to name the Python behind a finding.

    ```python
    import onnx_ir
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    model = onnx_ir.load("model.onnx")
    ClearMetadataAndDocStringPass()(model)
    onnx_ir.save(model, "published.onnx")
    ```
    """

    code = "POL005"
    opt_in = True
    defaults: ClassVar[Mapping[str, Any]] = {"allow": ()}

    def check(self, subject: Subject) -> Iterator[Problem]:
        texts = dict.fromkeys(text for text in _metadata(subject.model.proto) if isinstance(text, str))
        found = dict.fromkeys(path for text in texts for path in re.findall(_PATH, text))
        if paths := [path for path in found if not any(matches(path, p) for p in self.options["allow"])]:
            more = f" and {len(paths) - 1} more" if paths[1:] else ""
            yield Problem(
                f"the metadata holds the path {paths[0]}{more}",
                "clear the doc strings and metadata_props in the copy that you publish",
            )


def _metadata(model: onnx.ModelProto) -> Iterator[str]:
    holders: list[Any] = [model, *protos.tensors(model)]
    for body in protos.bodies(model):
        yield body.name
        holders += [body, *body.node, *body.value_info]
        holders += [*body.input, *body.output] if isinstance(body, onnx.GraphProto) else []
    for holder in holders:
        yield holder.doc_string
        yield from (entry.value for entry in holder.metadata_props)
