"""Measures what stock TVM does with small models, and writes the profiles from that."""
