"""The real stages: the only code that imports TVM."""
