"""Finds ordinary sizes at which two expressions for one dimension part."""

import itertools
from collections.abc import Iterator

from . import dims
from .dims import Dim
from .sizes import Sizes

_SMALL_SIZES = (2, 3, 5, 1, 4, 8)
_MOST_TRIALS = 3000


def find_difference(sizes: Sizes, a: Dim, b: Dim, nonempty: Dim = 1) -> dict[str, int] | None:
    """Sizes that the graph accepts and that make `a` and `b` differ while `nonempty` is not 0."""
    if a == b or sizes.equal(sizes.simplify(a), sizes.simplify(b)):
        return None
    names = dims.symbols(a, b, nonempty)
    related = [c for c in sizes.constraints if set(names).intersection(dims.symbols(c.left, c.right))]
    limits = sorted(
        {n + 1 for dim in (a, b) for n in _numbers(dim) if max(_SMALL_SIZES) <= n < sizes.LARGEST}
    )
    choices = (_SMALL_SIZES, (*_SMALL_SIZES[:2], *limits))
    trials = (trial for values in choices for trial in itertools.product(values, repeat=len(names)))
    for trial in itertools.islice(trials, _MOST_TRIALS):
        given = dict(zip(names, trial, strict=True))
        try:
            if (
                dims.substitute((a - b) * nonempty, given) != 0
                and _accepts(sizes, given)
                and all(c.holds(given) for c in related)
            ):
                return given
        except ZeroDivisionError:
            continue
    return None


def _accepts(sizes: Sizes, given: dict[str, int]) -> bool:
    return all(size >= sizes.bounds.lowest.get(name, 0) for name, size in given.items())


def _numbers(dim: Dim) -> Iterator[int]:
    for part in (dim, *(operand for atom in dims.atoms(dim) for operand in atom.operands)):
        yield from map(abs, dims.terms(part).values())
