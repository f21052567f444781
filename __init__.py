"""Tells you, before import, whether Apache TVM will compile an ONNX model correctly."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .lint.api import Finding, ModelReport, SettingsError, check, fix

__version__ = "0.1.0"
__all__ = ["Finding", "ModelReport", "SettingsError", "check", "fix"]


def __getattr__(name: str) -> Any:
    """Loads the API on first use, so that `--help` and the worker process do not pay for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .lint import api

    return getattr(api, name)
