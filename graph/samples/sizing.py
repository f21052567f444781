"""Chooses sizes for a graph's dynamic dimensions, within what the graph demands of them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..dims import Dim, product, substitute, symbol, symbols, terms
from ..node import Graph
from ..sizes import Constraint

Choice = dict[str, int]

ROOMY = 1 << 21
"""The elements past which a sample's sizes are cut down."""
LARGEST = 1 << 28
"""The elements past which no sample is made."""

_SEARCH_STEPS = 20_000
_SEARCH_RANGE = 1100
_WINDOWS = re.compile("Conv|Pool|STFT")


class Sizing:
    """Each plan is for one sample: sizes to try in turn, since the graph may demand more than is known."""

    def __init__(self, graph: Graph) -> None:
        self.shapes = [value.shape or () for value in graph.inputs]
        self.names = symbols(*itertools.chain(*self.shapes))
        self.constraints = graph.sizes.constraints
        self.batch = symbols(*(shape[0] for shape in self.shapes if len(shape) > 1))
        windowed = [node.inputs[0] for node in graph.walk() if _WINDOWS.search(node.op) and node.inputs]
        self.spatial = symbols(*(dim for value in windowed if value for dim in (value.shape or ())[2:]))
        self.caches = [name for name in self.names if graph.sizes.bounds.lowest.get(name) == 0]
        self.used: dict[str, set[int]] = {name: set() for name in self.names}

    def ordinary_plans(self) -> Iterator[Iterator[Choice]]:
        """Two sizes of everything, then a batch of one. No two dimensions are equal unless they must be."""
        yield self._plan(batch=2, length=5, side=32)
        if self.names != self.batch or not self.batch:
            yield self._plan(batch=3, length=19, side=45)
        if self.batch or any(len(sizes) == 1 for sizes in self.used.values()):
            yield self._plan(batch=1, length=10, side=58)

    def edge_plans(self) -> Iterator[Iterator[Choice]]:
        """Sizes of 1 and empty caches, which a model may well refuse."""
        usual = self._preferred(batch=2, length=3, side=23)
        edges = [dict.fromkeys(self.names, 1), *({name: 1} for name in self.names[:8])]
        if self.caches:
            edges += [
                dict.fromkeys(self.caches, 0),
                dict.fromkeys(self.names, 1) | dict.fromkeys(self.caches, 0),
            ]
        for edge in edges if self.names else ():
            # What is known counts a broadcast as an equality, which a size of 1 need not keep.
            related = [c for c in self.constraints if not _pins(c, edge)]
            yield self._fresh([self._solve(usual, related, edge), self._solve(usual, self.constraints, edge)])

    def accept(self, choice: Mapping[str, int]) -> None:
        for name, size in choice.items():
            self.used[name].add(size)

    def unvaried(self) -> list[str]:
        """The dimensions that had a single size, though nothing known holds them to it."""
        single = {name: min(sizes) for name, sizes in self.used.items() if len(sizes) == 1}
        other = self._solve({name: max(self.used[name], default=1) for name in self.names}, self.constraints)
        return [name for name, size in single.items() if other and other[name] != size]

    def _plan(self, batch: int, length: int, side: int) -> Iterator[Choice]:
        preferred = self._preferred(batch, length, side)
        others = [name for name in self.names if name not in self.batch]
        step = 1 + len(max(self.used.values(), key=len, default=()))
        yield from self._fresh([self._solve(preferred, self.constraints)])
        for batches in (batch, 1):
            base = dict.fromkeys(self.batch, batches)
            for size in (length, 32 * step, 192 + 32 * step, 8000 * step):
                spread = {name: size + 32 * index * (size >= 32) for index, name in enumerate(others)}
                yield from self._fresh([base | spread, base | dict.fromkeys(others, size)][size == length :])
        yield from self._fresh(dict.fromkeys(self.names, size) for size in (length, 32 * step, 1))

    def _preferred(self, batch: int, length: int, side: int) -> Choice:
        def spread(length: int, side: int) -> Choice:
            batches, lengths, sides = (
                itertools.count(batch, 3),
                itertools.count(length, 2),
                itertools.count(side, 7),
            )
            return {
                name: next(sides if name in self.spatial else batches if name in self.batch else lengths)
                for name in self.names
            }

        choice = spread(length, side)
        return choice if self.elements(choice) <= ROOMY else spread(batch + 2, side // 2)

    def _fresh(self, choices: Iterable[Choice | None]) -> Iterator[Choice]:
        return (choice for choice in choices if choice is not None and self.elements(choice) <= LARGEST)

    def elements(self, choice: Choice) -> int:
        return sum(evaluate(product(shape), choice) for shape in self.shapes)

    def _solve(
        self, preferred: Choice, constraints: Sequence[Constraint], fixed: Choice | None = None
    ) -> Choice | None:
        """A backtracking search for the nearest sizes that hold, and that earlier samples did not have."""
        choice, steps = dict(fixed or {}), iter(range(_SEARCH_STEPS))
        open_names = [name for name in self.names if name not in choice]
        order = sorted(open_names, key=lambda name: any(_solves_for(c, name) for c in constraints))
        due: dict[str, list[Constraint]] = {name: [] for name in order}
        for constraint in constraints:
            if involved := [name for name in order if name in symbols(constraint.left, constraint.right)]:
                due[involved[-1]].append(constraint)

        def candidates(name: str) -> list[int]:
            sides = (substitute(side, choice) for c in due[name] for side in (c.left, c.right))
            sizes = {
                *range(1, _SEARCH_RANGE),
                *(side for side in sides if isinstance(side, int) and side > 0),
            }
            taken, used = set(choice.values()), self.used[name]
            return sorted(sizes, key=lambda size: (size in used, size in taken, abs(size - preferred[name])))

        def assign(index: int) -> bool:
            if index == len(order):
                return True
            name = order[index]
            for size, _ in zip(candidates(name), steps, strict=False):
                choice[name] = size
                if all(_holds(constraint, choice) for constraint in due[name]) and assign(index + 1):
                    return True
            choice.pop(name, None)
            return False

        return choice if assign(0) else None


def evaluate(dim: Dim, choice: Mapping[str, int]) -> int:
    size = substitute(dim, choice)
    assert isinstance(size, int), f"{dim} has a symbol that no input gives"
    return size


def _holds(constraint: Constraint, choice: Choice) -> bool:
    try:
        return constraint.holds(choice)
    except ZeroDivisionError:
        return False


def _pins(constraint: Constraint, edge: Choice) -> bool:
    return constraint.relation == "==" and any(
        symbol(name) in (constraint.left, constraint.right) for name in edge
    )


def _solves_for(constraint: Constraint, name: str) -> bool:
    """Whether it has the name alone on one side, as in `total == past + sequence`."""
    factors = {monomial: f for monomial, f in terms(constraint.left - constraint.right).items() if monomial}
    (alone,) = terms(symbol(name))
    own = factors.pop(alone, 0)
    return constraint.relation == "==" and abs(own) == 1 and all(own * f < 0 for f in factors.values())
