"""Generates TIR: the loops, vectors and threads that compute a formula."""
