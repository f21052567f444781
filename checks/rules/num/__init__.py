"""NUM: silently wrong results."""
