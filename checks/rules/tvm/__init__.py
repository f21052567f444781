"""TVM: failures of a real stage."""
