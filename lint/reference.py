"""The rules' own text, for `--explain`, `--list-rules` and docs/rules.md.

`python -m onnxlint.lint.reference` prints that page.
"""

import importlib
import json
import re
from itertools import groupby

from ..checks.registry import all_rules, builtin_rules
from ..checks.rule import Rule
from .selection import rules_named


def summary(rule: type[Rule]) -> str:
    return " ".join(rule.explanation().partition("\n\n")[0].split())


def explain(selector: str) -> str:
    return "\n".join(_section(rule, level=1) for rule in rules_named(selector))


def listing() -> str:
    width = max(len(rule.name()) for rule in all_rules())
    return "".join(f"{r.code}  {r.name():{width}}  {_default(r):15}  {summary(r)}\n" for r in all_rules())


def page() -> str:
    built_in = builtin_rules()
    parts = [
        "# Rules\n",
        "`onnxlint --explain CODE` prints a rule's entry, and [settings](settings.md) select rules. "
        "`make docs` writes this page from the rules' docstrings.\n",
    ]
    for package, rules in groupby(built_in, key=lambda rule: rule.__module__.rpartition(".")[0]):
        parts += [f"**{importlib.import_module(package).__doc__}**\n", "| code | name | default | finds |"]
        parts += ["|---|---|---|---|", *map(_row, rules), ""]
    return "\n".join(parts + [_section(rule, level=2) for rule in built_in])


def _default(rule: type[Rule]) -> str:
    return ("undecided" if rule.undecided else rule.severity) + ", opt-in" * rule.opt_in


def _row(rule: type[Rule]) -> str:
    cells = f"[{rule.code}](#{rule.code.lower()}-{rule.name()})", rule.name(), _default(rule), summary(rule)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _section(rule: type[Rule], level: int) -> str:
    options = ", ".join(
        f"`{key.replace('_', '-')}: {json.dumps(value)}`" for key, value in rule.defaults.items()
    )
    facts = f"Default: {_default(rule)}." + (options and f" Options: {options}.")
    body = re.sub(r"(?m)^## ", "#" * (level + 1) + " ", rule.explanation())
    first, _, rest = body.partition("\n\n")
    return f"{'#' * level} {rule.code} {rule.name()}\n\n{first}\n\n{facts}\n\n{rest}".rstrip() + "\n"


if __name__ == "__main__":
    print(page(), end="")
