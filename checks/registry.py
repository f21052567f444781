"""Finds the rules: every file in `rules/`, so that adding one needs no list to be edited."""

import importlib
import pkgutil
from functools import cache

from . import rules
from .rule import Rule


@cache
def all_rules() -> tuple[type[Rule], ...]:
    found = {
        member
        for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}.")
        for member in vars(importlib.import_module(module.name)).values()
        if isinstance(member, type) and issubclass(member, Rule) and "code" in vars(member)
    }
    return tuple(sorted(found, key=lambda rule: rule.code))
