"""Makes text from a model safe to show. Each format then adds the quoting of its own syntax."""

import re

LONGEST = 2000

# CI runners obey these anywhere in a line of a job's log: `##[error]`, `##vso[...]`, `##teamcity[...]`.
_LOG_COMMAND = re.compile(r"##(?=\w*\[)")


def printable(text: str) -> str:
    """One line, with control characters, direction marks and undecodable bytes spelt out."""
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]}…{text[-LONGEST // 2 :]}"
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return _LOG_COMMAND.sub(r"#\\x23", text)


def log_line(text: str) -> str:
    """GitHub also obeys a line that starts with `::`, however far it is indented."""
    return re.sub(r"^(\s*):(?=:)", r"\1\\x3a", printable(text))
