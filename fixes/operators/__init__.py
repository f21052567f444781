"""Rewrites that turn what TVM lacks or gets wrong into what it gets right."""
