"""Matrix multiplication, with any batch axes."""

from ..call import Call
from ..contraction import contract
from ..tensor import Tensor, require
from ..views import along, remap, reshape


def matmul(call: Call) -> Tensor:
    left, right = call.floats(0), call.floats(1)
    left = reshape(left, (1, *left.shape)) if left.rank == 1 else left
    right = reshape(right, (*right.shape, 1)) if right.rank == 1 else right
    length = left.shape[-1]
    require((length == 1) == (right.shape[-2] == 1))
    call.program.check_equal(length, right.shape[-2])
    rank = max(left.rank, right.rank)
    summed = along(-rank - 1)
    left = remap(left, (length, *(1,) * (rank - left.rank), *left.shape[:-1], 1), {-1: summed})
    shape = (length, *(1,) * (rank - right.rank), *right.shape[:-2], 1, right.shape[-1])
    return reshape(contract(left, remap(right, shape, {-2: summed}), summed=1, column=-1), call.shape)


RULES = {"matmul": matmul}
