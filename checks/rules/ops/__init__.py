"""OPS: unsupported operators, attributes and types."""
