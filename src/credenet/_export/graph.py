"""A stand-in for an array, which records what NumPy code does to it.

The encodings, the network and the likelihoods run on a `Node` as they run on an array, so an export
repeats none of their formulas. All is reduced to the few operations that an emitter has to know:

- element by element: `ELEMENTWISE`, in which a truth is 1 or 0
- ``matmul``; and along an axis ``sum``, ``max``, ``sort``, ``take`` and ``concatenate``
- ``reshape`` and ``transpose``
- ``input``, ``constant``, and ``loop`` with its ``variable`` and ``item``

The last axis of a node is that of the rows. Its length is unknown, and stands as 1 in ``shape``.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from credenet._arrays import Array

ELEMENTWISE = (
    *("add", "subtract", "multiply", "divide", "maximum", "minimum", "less", "equal"),
    *("exp", "log", "sqrt", "absolute", "floor", "sin", "cos", "tanh", "arcsinh"),
)

RULES: dict[str, Callable[..., Array]] = {}
"""How each other function of NumPy and SciPy is made from those, by its name."""

_serials = itertools.count()


class Node(NDArrayOperatorsMixin):
    dtype = np.dtype(float)

    def __init__(self, op: str, shape: Sequence[int], *operands: Array, **settings: Any) -> None:
        self.op, self.shape, self.settings = op, tuple(shape), settings
        self.operands = [as_node(operand) for operand in operands]
        self.serial = next(_serials)  # Operands are older, so this is an order of evaluation.
        self.label = ""  # A stem for its elements' names in a printed equation.
        self.may_be_gap = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot branch on a value.")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError("A node has no values.")

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **ignored: Any) -> Array:
        name = ufunc.__name__
        return elementwise(name, *operands) if name in ELEMENTWISE else RULES[name](*operands)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> Array:
        return RULES[function.__name__](*arguments, **named)

    def __getitem__(self, key: Any) -> Array:
        """Slices and at most one list of positions. Any slice of the rows keeps them all."""
        keys = list(key) if isinstance(key, tuple) else [key]
        shape = np.broadcast_to(0, self.shape)[key].shape
        keys = [one for one in keys if one is not None]
        for place in [place for place, one in enumerate(keys) if one is Ellipsis]:
            keys[place : place + 1] = [slice(None)] * (self.ndim - len(keys) + 1)
        node = self
        for axis, one in enumerate(keys[: self.ndim - 1]):
            every = np.arange(self.shape[axis])
            if not np.array_equal(indices := np.atleast_1d(every[one]), every):
                taken = (*node.shape[:axis], len(indices), *node.shape[axis + 1 :])
                node = Node("take", taken, node, axis=axis, indices=indices.tolist())
        return node.reshape(*shape)

    def reshape(self, *shape: int) -> "Node":
        shape = np.broadcast_to(0, self.shape).reshape(shape).shape
        return self if shape == self.shape else Node("reshape", shape, self)

    def astype(self, dtype: Any, copy: bool = True) -> "Node":
        return self

    def sum(self, axis: int) -> "Node":
        return self._reduced("sum", axis % self.ndim)

    def max(self, axis: int) -> "Node":
        return self._reduced("max", axis % self.ndim)

    def mean(self, axis: int) -> Array:
        return self.sum(axis) / self.shape[axis]

    def var(self, axis: int) -> Array:
        kept = (*self.shape[:axis], 1, *self.shape[axis + 1 :])
        return ((self - self.mean(axis).reshape(*kept)) ** 2).mean(axis)

    def _reduced(self, op: str, axis: int) -> "Node":
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        return self.reshape(*shape) if self.shape[axis] == 1 else Node(op, shape, self, axis=axis)


def as_node(value: Array) -> Node:
    if isinstance(value, Node):
        return value
    return Node("constant", np.shape(value), value=np.asarray(value, dtype=float))


def elementwise(op: str, *operands: Array) -> Node:
    shape = np.broadcast_shapes(*(getattr(operand, "shape", ()) for operand in operands))
    if op in ("add", "multiply"):
        for node, other in (operands, operands[::-1]):
            is_neutral = not isinstance(other, Node) and np.all(other == (op == "multiply"))
            if is_neutral and node.shape == shape:
                return as_node(node)
    return Node(op, shape, *operands)


def spread_out(value: Array, shape: Sequence[int], like: Node) -> Array:
    """Broadcast a node to ``shape``, or a constant to that and to the rows of another node."""
    if isinstance(value, Node):
        return value + np.zeros(shape)
    row = like[(0,) * (like.ndim - 1)]
    return Node("add", shape, np.broadcast_to(value, shape), row < row)


def fold(node: Node) -> Node:
    """Take the last axis but one for more rows."""
    return Node("reshape", (*node.shape[:-2], 1), node)


def unfold(node: Node, length: int) -> Node:
    """Undo `fold`."""
    return Node("reshape", (*node.shape[:-1], length, 1), node)


def loop(
    body: Callable[..., tuple[Array, Sequence[Array]]],
    is_needed: Node,
    start: Sequence[Node],
    most: int,
) -> list[Array]:
    """While any element ``is_needed``, and ``most`` times: ``is_needed, state = body(*state)``."""
    variables = [Node("variable", node.shape) for node in start]
    again, results = body(*variables)
    node = Node("loop", (), is_needed, *start, most=most, body=(variables, [again, *results]))
    return [Node("item", one.shape, node, index=index) for index, one in enumerate(start)]


def _matmul(left: Array, right: Node) -> Node:
    if left.ndim > 2 and right.ndim == 2:  # One tall product is quicker than many small ones.
        return _matmul(left.reshape(-1, left.shape[-1]), right).reshape(*left.shape[:-1], 1)
    lead = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    return Node("matmul", (*lead, left.shape[-2], 1), left, right)


def _where(condition: Array, chosen: Array, other: Array) -> Array:
    if isinstance(condition, Node) or (np.any(condition) and not np.all(condition)):
        return elementwise("where", condition, chosen, other)
    return chosen if np.any(condition) else other


def _concatenate(pieces: Sequence[Array], axis: int = 0) -> Node:
    """Unlike NumPy's, it broadcasts the other axes."""
    like = next(piece for piece in pieces if isinstance(piece, Node))
    n_axes = max(piece.ndim for piece in pieces)
    axis %= n_axes
    shapes = [(1,) * (n_axes - piece.ndim) + piece.shape for piece in pieces]
    common = np.broadcast_shapes(*((*shape[:axis], 1, *shape[axis + 1 :]) for shape in shapes))
    full = [
        spread_out(piece, (*common[:axis], shape[axis], *common[axis + 1 :]), like)
        for piece, shape in zip(pieces, shapes, strict=True)
        if shape[axis]
    ]
    if len(full) == 1:
        return as_node(full[0])
    length = sum(shape[axis] for shape in shapes)
    return Node("concatenate", (*common[:axis], length, *common[axis + 1 :]), *full, axis=axis)


def _stack(pieces: Sequence[Array]) -> Node:
    n_axes = max(piece.ndim for piece in pieces)
    return _concatenate([one.reshape(*[1] * (n_axes + 1 - one.ndim), *one.shape) for one in pieces])


def _moveaxis(node: Node, source: int, destination: int) -> Node:
    order = list(range(node.ndim))
    order.insert(destination % node.ndim, order.pop(source))
    return Node("transpose", [node.shape[axis] for axis in order], node, order=order)


def _clip(node: Node, low: Array, high: Array) -> Array:
    raised = node if np.all(np.isneginf(low)) else np.maximum(node, low)
    return raised if np.all(np.isposinf(high)) else np.minimum(raised, high)


RULES |= {
    "matmul": _matmul,
    "where": _where,
    "concatenate": _concatenate,
    "stack": _stack,
    "moveaxis": _moveaxis,
    "clip": _clip,
    "sum": Node.sum,
    "max": Node.max,
    "sort": lambda node, axis: Node("sort", node.shape, node, axis=axis),
    "broadcast_to": lambda node, shape: spread_out(node, shape, node),
    "broadcast_arrays": lambda *pieces: pieces,  # Whatever takes them next broadcasts them.
    "full_like": lambda node, value: np.full(node.shape, value),
    "isnan": lambda x: Node("isnan", x.shape, x) if x.may_be_gap else np.zeros(x.shape, bool),
    "negative": lambda x: 0 - x,
    "square": lambda x: x * x,
    "power": lambda x, power: math.prod([x] * int(power)) * (np.sqrt(x) if power % 1 else 1),
    "remainder": lambda x, period: x - period * np.floor(x / period),
    "greater": lambda a, b: elementwise("less", b, a),
    "less_equal": lambda a, b: 1 - elementwise("less", b, a),
    "greater_equal": lambda a, b: 1 - elementwise("less", a, b),
    "bitwise_and": np.multiply,
    "bitwise_or": np.maximum,
    "log1p": lambda x: np.log(1 + x),
    "expm1": lambda x: np.exp(x) - 1,
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
}
