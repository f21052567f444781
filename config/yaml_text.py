"""Reads YAML as its writer meant it: `0.30` is not `0.3`, and a repeated key is a mistake."""

from decimal import Decimal, InvalidOperation
from typing import Any

import yaml

from .settings import SettingsError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                continue
            if key.value in seen:
                raise SettingsError(f"line {key.start_mark.line + 1}: the key '{key.value}' is given twice")
            seen.add(key.value)
            key.tag = self.DEFAULT_SCALAR_TAG  # An input may be called `on` or `007`.
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: yaml.ScalarNode) -> Decimal | str:
        try:
            return Decimal(node.value)
        except InvalidOperation:
            return node.value


_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_decimal)


def parse(data: bytes) -> Any:
    try:
        return yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise SettingsError(f"{line}not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise SettingsError(f"not UTF-8 text: {str(error).splitlines()[0]}") from None
