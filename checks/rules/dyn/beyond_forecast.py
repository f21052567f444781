from collections.abc import Iterator

from ....graph import dims
from ...phrases import PIN
from ...rule import ModelRule, Problem
from ...site import Subject


class BeyondForecast(ModelRule):
    """onnxlint cannot work out a shape, so it cannot tell what TVM will do after it.

    ## Why it matters
    In a model with symbolic sizes, the forecast needs the rank of every tensor that another node reads.
    Without it, the model is neither passed nor failed by the lint stage.

    ## What to do
    Let the real stages decide, by running without `--until lint`, or pin the dimensions.
    """

    code = "DYN016"
    severity = "note"
    undecided = True

    def check(self, subject: Subject) -> Iterator[Problem]:
        inputs = subject.graph.inputs
        if any(value.shape is None for value in inputs) or all(
            dims.is_static(value.dims) for value in inputs
        ):
            return
        for node in subject.graph.nodes:
            value = node.outputs[0]
            if value.is_tensor and value.shape is None and value.consumers:
                if subject.held[value].shape is None and not subject.held[value].is_blocked:
                    yield Problem(
                        f"The shape of {node.op}'s result is unknown",
                        f"run the real stages, or {PIN}",
                        node=node,
                    )
                return
