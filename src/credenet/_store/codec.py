"""Nested dataclasses to JSON values and a list of arrays, and back.

Decoding builds only the registered records, and holds each field to its annotation. It reports
a fault as a plain ``ValueError`` that says where the fault lies.
"""

import functools
import math
import typing
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from typeguard import CollectionCheckStrategy, TypeCheckError, check_type

from credenet._records import RECORDS

# Fields named n_* size the arrays that a prediction builds, except for these two tallies.
_TALLIES = ("n_rows", "n_trajectories")
LARGEST_SIZE = 5_000_000
_ALL_ITEMS = CollectionCheckStrategy.ALL_ITEMS


class UnknownError(ValueError):
    """A name in a file that this release does not know."""


class Encoder:
    """Turns values into JSON, and sets the arrays aside in ``arrays`` under their file names."""

    def __init__(self) -> None:
        self.tags = {record: tag for tag, record in RECORDS.items()}
        self.arrays: dict[str, np.ndarray] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$type": "float", "value": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, dict):
            return {"$type": "dict", "items": self.encode(tuple(value.items()))}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            name = f"arrays/{len(self.arrays)}.npy"
            self.arrays[name] = value
            return {"$type": "array", "file": name, "shape": list(value.shape)}
        if type(value) not in self.tags:
            raise TypeError(f"a model file cannot hold a {type(value).__qualname__}")
        # Leaving out what is unused lets a release that lacks a field read files that need none.
        members = {
            field.name: self.encode(member)
            for field in fields(value)
            if (member := getattr(value, field.name)) is not field.default or member is not None
        }
        return {"$type": self.tags[type(value)], **members}


class Decoder:
    """Undoes `Encoder`. Each of the ``arrays`` is handed out once."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = dict(arrays)

    def decode(self, node: Any, where: str) -> Any:
        if isinstance(node, list):
            return tuple(self.decode(item, f"{where}[{index}]") for index, item in enumerate(node))
        if not isinstance(node, dict):
            return node
        members = dict(node)
        tag = members.pop("$type")
        if tag == "float":
            return float(members["value"])
        if tag == "dict":
            return dict(self.decode(members["items"], where))
        if tag == "array":
            array = self.arrays.pop(members["file"], None)
            if array is None or list(array.shape) != members["shape"]:
                raise ValueError(f"the array for {where} is absent or has the wrong shape")
            return array
        if tag not in RECORDS:
            raise UnknownError(f"{where} has the unknown type {tag!r}")
        return self._record(RECORDS[tag], members, where)

    def _record(self, record: type, members: dict[str, Any], where: str) -> Any:
        annotations = _annotations(record)
        for name in sorted(members.keys() - annotations.keys()):
            raise UnknownError(f"{where} has the unknown field {name!r}")
        values = {name: self.decode(node, f"{where}.{name}") for name, node in members.items()}
        for name, value in values.items():
            try:
                check_type(value, annotations[name], collection_check_strategy=_ALL_ITEMS)
            except TypeCheckError:
                raise ValueError(f"{where}.{name} holds the wrong kind of value") from None
            is_size = name.startswith("n_") and isinstance(value, int)
            if is_size and isinstance(value, bool):  # Python counts it as an integer.
                raise ValueError(f"{where}.{name} holds the wrong kind of value")
            if is_size and name not in _TALLIES and not 0 <= value <= LARGEST_SIZE:
                raise ValueError(f"{where}.{name} is an impossible size")
        return record(**values)  # Absent fields take their defaults.


@functools.cache
def _annotations(record: type) -> dict[str, Any]:
    hints = typing.get_type_hints(record)
    return {field.name: hints[field.name] for field in fields(record)}
