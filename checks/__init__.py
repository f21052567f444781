"""The forecast of what TVM will make of a model, and the rules that judge it."""
