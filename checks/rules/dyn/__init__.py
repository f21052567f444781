"""DYN: unsupported dynamic patterns."""
