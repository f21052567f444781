"""SIZ: cost."""
