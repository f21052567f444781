from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from ....config import schema
from ....config.files import matches
from ....graph.node import Value
from ...rule import ModelRule, Problem
from ...site import Subject

_HELP = {
    "dynamic": "export with this axis in dynamic_shapes= (or dynamic_axes=), and do not pin it",
    "static": "export with a fixed size, or pin it with --fix and --dim or --shape",
}


class DisallowedDimension(ModelRule):
    """An input's dimension is fixed where the release policy wants it dynamic, or the other way round.

    ## Why it matters

    An export that forgets a dynamic axis works on the example input and refuses every other size. One
    that leaves an axis dynamic may not suit a target that plans its memory ahead.

    ## Example

    ```yaml
    options:
      disallowed-dimension:
        dynamic: {"*": [0]}
        static: {pixel_values: [1, 2, 3]}
    ```

    Each key is an input's name or a pattern, and each value is a list of axes, or `all`. An input or an
    axis that is named and that the model lacks is reported too. The model is judged after pinning.

    ## What to do

    Export again with the right `dynamic_shapes`, or pin the dimension.
    """

    code = "POL003"
    opt_in = True
    defaults: ClassVar[Mapping[str, Any]] = {"dynamic": {}, "static": {}}

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        read = schema.table(schema.table(lambda axes: None if axes == "all" else schema.shape(axes)))
        self.wanted = read(self.options)

    def check(self, subject: Subject) -> Iterator[Problem]:
        for kind, patterns in self.wanted.items():
            for pattern, axes in patterns.items():
                inputs = [value for value in subject.graph.inputs if matches(value.name, pattern)]
                if not inputs:
                    yield Problem(
                        f"the policy names the input {pattern}, which the model lacks",
                        "export with that name in input_names=, or change this rule's options",
                    )
                for value in inputs:
                    yield from _breaches(value, kind, axes, is_named=value.name == pattern)


def _breaches(value: Value, kind: str, axes: tuple[int, ...] | None, *, is_named: bool) -> Iterator[Problem]:
    if value.shape is None:
        if kind == "static":
            yield Problem(f"{value.name} must be static, but has no shape", _HELP[kind])
        return
    for axis in range(len(value.shape)) if axes is None else axes:
        must = f"axis {axis} of {value.name} must be {kind}"
        if axis >= len(value.shape):
            if is_named:
                yield Problem(f"{must}, but its rank is {len(value.shape)}", "change this rule's options")
        elif isinstance(value.shape[axis], int) != (kind == "static"):
            yield Problem(f"{must}, but is {value.shape[axis]}", _HELP[kind])
