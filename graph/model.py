"""A model as onnxlint holds it: the graph in memory, the large tensors left on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


@dataclass(frozen=True)
class Model:
    """`proto` refers to its large tensors instead of holding them, so it is cheap to copy and to pickle."""

    proto: onnx.ModelProto
    path: Path | None = None

    def array(self, tensor: onnx.TensorProto) -> np.ndarray:
        """The contents of one of the model's tensors, read from wherever they are."""
        return numpy_helper.to_array(tensor, str(self.path.parent) if self.path else "")
