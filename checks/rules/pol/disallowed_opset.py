from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from ...rule import ModelRule, Problem
from ...site import Subject


class DisallowedOpset(ModelRule):
    """The model declares an opset or a domain that the release policy does not allow.

    ## Why it matters

    A model often has to load in other runtimes besides TVM, and each of those knows a range of opsets.

    ## Example

    ```yaml
    options:
      disallowed-opset: {min: 13, max: 18, domains: [com.microsoft]}
    ```

    `min` and `max` bound the standard opset. `domains` lists the other domains that a model may declare;
    without it, any may be.

    ## What to do

    Export again with an allowed `opset_version`.
    """

    code = "POL001"
    opt_in = True
    defaults: ClassVar[Mapping[str, Any]] = {"min": 1, "max": 1000, "domains": ("*",)}

    def check(self, subject: Subject) -> Iterator[Problem]:
        lowest, highest, domains = self.options["min"], self.options["max"], self.options["domains"]
        for opset in subject.model.proto.opset_import:
            if opset.domain not in ("", "ai.onnx"):
                if "*" not in domains and opset.domain not in domains:
                    yield Problem(
                        f"the model declares the domain {opset.domain}, which the policy does not allow",
                        "export with standard operators, or add the domain to this rule's `domains`",
                    )
            elif not lowest <= opset.version <= highest:
                side, limit = ("least", lowest) if opset.version < lowest else ("most", highest)
                yield Problem(
                    f"the model has opset {opset.version}, and the policy asks for at {side} {limit:g}",
                    f"export with opset_version={limit:g}",
                )
