"""A model that passed, for use in the caller's own process."""


class Compiled:
    pass
