"""MOD: unreadable or invalid models."""
