"""Inputs to run a model on: read from files, or made to suit what the graph does with them."""
