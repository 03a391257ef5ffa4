"""A stand-in for an array, which records what NumPy code does to it.

The code that predicts runs on a `Node` as it runs on an array, so an export repeats none of it.
`credenet._tracing` says what that code must keep to. All is reduced to the few operations that an
emitter has to know:

- element by element: `ELEMENTWISE`, in which a truth is 1 or 0
- ``matmul``; and along an axis ``sum``, ``max``, ``sort``, ``take`` and ``concatenate``
- ``reshape`` and ``transpose``
- ``input``, ``constant``, and ``loop`` with its ``variable`` and ``item``

The last axis of a node is that of the rows. Its length is unknown, and stands as 1 in ``shape``.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from credenet._arrays import Array
from credenet._export.special import betainc, log_ndtr
from credenet._model.likelihoods.special import sigmoid
from credenet._tracing import Round

ELEMENTWISE = (
    *("add", "subtract", "multiply", "divide", "maximum", "minimum", "less", "equal"),
    *("exp", "log", "sqrt", "absolute", "floor", "sin", "cos", "tanh", "arcsinh"),
)

_serials = itertools.count()


class _StandIn(NDArrayOperatorsMixin):
    is_stand_in = True
    dtype = np.dtype(float)
    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot branch on a value.")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError("A node has no values.")

    def astype(self, dtype: Any = None, copy: bool = True) -> Self:
        return self

    copy = astype

    def any(self, axis: int | None = None) -> Array:
        """A graph has to serve every table, so no shortcut is taken for lack of a true element."""
        return True if axis is None else np.max(self, axis=axis)

    def _spelled_out(self, key: Any) -> list[Any]:
        """An index with an entry for every axis, less any that it adds."""
        keys = [one for one in (key if isinstance(key, tuple) else [key]) if one is not None]
        place = next((at for at, one in enumerate(keys) if one is Ellipsis), len(keys))
        before, after = keys[:place], keys[place + 1 :]
        return [*before, *[slice(None)] * (self.ndim - len(before) - len(after)), *after]


class Node(_StandIn):
    def __init__(self, op: str, shape: Sequence[int], *operands: Array, **settings: Any) -> None:
        self.op, self.shape, self.settings = op, tuple(shape), settings
        self.operands = [as_node(operand) for operand in operands]
        self.serial = next(_serials)  # Operands are older, so this is an order of evaluation.

    @property
    def mT(self) -> "RowsFirst":
        return RowsFirst(self)

    T = mT

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **named: Any) -> Array:
        named.pop("out", None)  # ``a += b`` makes a new node.
        if ufunc.__name__ in ELEMENTWISE:
            return elementwise(ufunc.__name__, *operands)
        return self.__array_function__(ufunc, (), operands, named)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> Array:
        if function.__name__ not in RULES:
            raise TypeError(f"An export has no rule for {function.__name__}. Add one to RULES.")
        return RULES[function.__name__](*arguments, **named)

    def __getitem__(self, key: Any) -> Array:
        """Slices and at most one list of positions. Any slice of the rows keeps them all."""
        node, shape = self, np.broadcast_to(0, self.shape)[key].shape
        for axis, one in enumerate(self._spelled_out(key)[:-1]):
            node = node._taken(np.atleast_1d(np.arange(self.shape[axis])[one]).tolist(), axis)
        return node.reshape(*shape)

    def reshape(self, *shape: int) -> "Node":
        """A last length of -1 folds axes into the rows, or unfolds them again."""
        if shape[-1] != -1:
            shape = np.broadcast_to(0, self.shape).reshape(shape).shape
        leading, source = shape[:-1], self.operands[0] if self.op == "reshape" else self
        shape = (*leading, 1)
        return source if shape == source.shape else Node("reshape", shape, source, leading=leading)

    def sum(self, axis: int) -> "Node":
        return self._reduced("sum", axis % self.ndim)

    def max(self, axis: int) -> "Node":
        return self._reduced("max", axis % self.ndim)

    def min(self, axis: int) -> Array:
        return -(-self).max(axis)

    def mean(self, axis: int) -> Array:
        return self.sum(axis) / self.shape[axis]

    def var(self, axis: int) -> Array:
        kept = (*self.shape[:axis], 1, *self.shape[axis + 1 :])
        return ((self - self.mean(axis).reshape(*kept)) ** 2).mean(axis)

    def repeat_by_row(
        self, step: Round, state: Sequence[Array], given: Sequence[Any], most: int
    ) -> list["Node"]:
        """`credenet._tracing.repeat_by_row` as a loop, in which a finished row stands still."""

        def advanced(is_needed: Node, *old: Node) -> list[Node]:
            again, *new = step(*given, *old)
            kept = (_where(is_needed, *pair) for pair in zip(new, old, strict=True))
            return [is_needed * again, *kept]

        start = [self, *(_spread_out(part, part.shape, self) for part in state)]
        if most > 1:  # With the first round outside, the loop finds its invariants computed.
            start, most = advanced(*start), most - 1
        variables = [Node("variable", node.shape) for node in start]
        results = advanced(*variables)
        loop = Node(
            "loop", (), start[0], *start, most=most, body=(variables, [results[0], *results])
        )
        return [Node("item", start[at].shape, loop, index=at) for at in range(1, len(start))]

    def _taken(self, indices: list[int], axis: int) -> "Node":
        if indices == list(range(self.shape[axis])):
            return self
        is_stack = self.settings.get("axis") == axis and len(self.operands) == self.shape[axis]
        if self.op == "concatenate" and is_stack and len(indices) == 1:
            return self.operands[indices[0]]
        shape = (*self.shape[:axis], len(indices), *self.shape[axis + 1 :])
        return Node("take", shape, self, axis=axis, indices=indices)

    def _reduced(self, op: str, axis: int) -> "Node":
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        return self.reshape(*shape) if self.shape[axis] == 1 else Node(op, shape, self, axis=axis)


class RowsFirst(_StandIn):
    """A node seen with its last two axes swapped, as a table and a result have them."""

    def __init__(self, node: Node) -> None:
        self.T = self.mT = node
        self.shape = (*node.shape[:-2], 1, node.shape[-2])

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **named: Any) -> Array:
        return self.__array_function__(ufunc, (), operands, {})

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> Array:
        def swapped(one: Array) -> Array:
            if isinstance(one, list):
                return [swapped(each) for each in one]
            return one.mT if isinstance(one, RowsFirst) else np.atleast_2d(one).mT

        return function(*map(swapped, arguments), **named).mT

    def __getitem__(self, key: Any) -> Array:
        *leading, _, columns = self._spelled_out(key)
        node = self.mT[*leading, columns, :]
        return node if isinstance(columns, int | np.integer) else node.mT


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


def _spread_out(value: Array, shape: Sequence[int], like: Node) -> Array:
    """Broadcast a node to ``shape``, or a constant to that and to the rows of another node."""
    if isinstance(value, Node):
        return value + np.zeros(shape)
    row = like[(0,) * (like.ndim - 1)]
    return Node("add", shape, np.broadcast_to(value, shape), row < row)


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
        _spread_out(piece, (*common[:axis], shape[axis], *common[axis + 1 :]), like)
        for piece, shape in zip(pieces, shapes, strict=True)
        if shape[axis]
    ]
    if len(full) == 1:
        return as_node(full[0])
    length = sum(shape[axis] for shape in shapes)
    return Node("concatenate", (*common[:axis], length, *common[axis + 1 :]), *full, axis=axis)


def _stack(pieces: Sequence[Array], axis: int = 0) -> Node:
    n_axes = max(piece.ndim for piece in pieces)
    axis %= n_axes + 1
    shapes = [(1,) * (n_axes - piece.ndim) + piece.shape for piece in pieces]
    pairs = zip(pieces, shapes, strict=True)
    return _concatenate(
        [one.reshape(*shape[:axis], 1, *shape[axis:]) for one, shape in pairs], axis
    )


def _moveaxis(node: Node, source: int, destination: int) -> Node:
    order = list(range(node.ndim))
    order.insert(destination % node.ndim, order.pop(source))
    if order == sorted(order):
        return node
    return Node("transpose", [node.shape[axis] for axis in order], node, order=order)


def _clip(node: Array, low: Array, high: Array) -> Array:
    for limit, hold, open_end in (low, np.maximum, -np.inf), (high, np.minimum, np.inf):
        if isinstance(limit, Node) or np.any(limit != open_end):
            node = hold(node, limit)
    return node


def _select(conditions: Sequence[Array], choices: Sequence[Array], default: Array = 0) -> Array:
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        default = _where(condition, choice, default)
    return default


def _quantile(node: Node, levels: Array, axis: int) -> Array:
    ordered = _moveaxis(Node("sort", node.shape, node, axis=axis, length=node.shape[axis]), axis, 0)
    places = levels * (len(ordered) - 1)
    below, above = (ordered[side(places).astype(int)] for side in (np.floor, np.ceil))
    return below + (places % 1).reshape(-1, *[1] * (node.ndim - 1)) * (above - below)


# How each other function of NumPy and SciPy is made from the few operations, by its name.
RULES: dict[str, Callable[..., Array]] = {
    "matmul": _matmul,
    "where": _where,
    "concatenate": _concatenate,
    "stack": _stack,
    "moveaxis": _moveaxis,
    "clip": _clip,
    "sum": Node.sum,
    "max": Node.max,
    "select": _select,
    "quantile": _quantile,
    "vecdot": lambda a, b, axis: (a * b).sum(axis),
    "copy": lambda node, order: node,
    "broadcast_to": lambda node, shape: _spread_out(node, shape, node),
    "broadcast_arrays": lambda *pieces: pieces,  # Whatever takes them next broadcasts them.
    "full_like": lambda node, value: np.full(node.shape, value),
    "isnan": lambda x: Node("isnan", x.shape, x),
    "negative": lambda x: 0 - x,
    "square": lambda x: x * x,
    "power": lambda x, power: math.prod([x] * int(power)) * (np.sqrt(x) if power % 1 else 1),
    "remainder": lambda x, period: x - period * np.floor(x / period),
    "greater": lambda a, b: elementwise("less", b, a),
    "less_equal": lambda a, b: 1 - elementwise("less", b, a),
    "greater_equal": lambda a, b: 1 - elementwise("less", a, b),
    "invert": lambda x: 1 - x,
    "bitwise_and": np.multiply,
    "bitwise_or": np.maximum,
    "log1p": lambda x: np.log(1 + x),
    "expm1": lambda x: np.exp(x) - 1,
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    "expit": sigmoid,
    "log_ndtr": log_ndtr,
    "ndtr": lambda x: np.exp(log_ndtr(x)),
    "betainc": betainc,
}
