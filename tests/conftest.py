import os

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    """An empty working folder, outside any CI job."""
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_STEP_SUMMARY", "FORCE_COLOR", "NO_COLOR", "ONNXLINT_TRACEBACK"):
        monkeypatch.delenv(name, raising=False)
