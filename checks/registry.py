"""Finds the rules: every file in `rules/`, so that adding one needs no list to be edited, and plugins."""

import importlib
import pkgutil
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import entry_points

from ..config.settings import SettingsError
from . import rules
from .rule import Rule

ENTRY_POINTS = "onnxlint.rules"


@cache
def builtin_rules() -> tuple[type[Rule], ...]:
    modules = pkgutil.walk_packages(rules.__path__, f"{rules.__name__}.")
    found = {rule for module in modules for rule in _rules_in(importlib.import_module(module.name))}
    return tuple(sorted(found, key=lambda rule: rule.code))


@cache
def all_rules() -> tuple[type[Rule], ...]:
    ordered = sorted({*builtin_rules(), *_plugins()}, key=lambda rule: (rule.code, rule.__module__))
    _refuse_clashes(ordered)
    return tuple(ordered)


def _rules_in(module_or_rule: object) -> list[type[Rule]]:
    members = [module_or_rule] if isinstance(module_or_rule, type) else vars(module_or_rule).values()
    return [m for m in members if isinstance(m, type) and issubclass(m, Rule) and "code" in vars(m)]


def _plugins() -> Iterator[type[Rule]]:
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found = _rules_in(entry.load())
        except Exception as error:
            raise SettingsError(f"cannot load the rules of {entry.value}: {error!r}") from error
        if not found:
            raise SettingsError(f"the plugin {entry.value} holds no rule with a code")
        yield from found


def _refuse_clashes(found: Iterable[type[Rule]]) -> None:
    owners: dict[str, type[Rule]] = {}
    for rule in found:
        if not re.fullmatch(r"[A-Z]+[0-9]+", rule.code):
            raise SettingsError(
                f"{rule.__module__}: a rule's code is capitals and then digits, not {rule.code}"
            )
        for key in (rule.code, rule.name()):
            if (owner := owners.setdefault(key, rule)) is not rule:
                raise SettingsError(f"both {owner.__module__} and {rule.__module__} define the rule {key}")
