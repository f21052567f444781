"""The rules, by the name of the Relax operator that they cover.

A rule describes a call's result in terms of its operands, or raises `Unfit`.
"""

from . import convolution, einsum, elementwise, matmul, movement, normalisation, pooling, reduction, resize

FUSING = elementwise.RULES | reduction.RULES | normalisation.RULES
"""Those that take their operands as formulas."""
RULES = (
    FUSING | convolution.RULES | einsum.RULES | matmul.RULES | movement.RULES | pooling.RULES | resize.RULES
)
