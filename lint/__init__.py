"""The command, the Python API, the pipeline and the reports."""
