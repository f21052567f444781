"""PAR: parameters."""
