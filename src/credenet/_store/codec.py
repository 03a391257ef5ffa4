"""Nested dataclasses to JSON values and a list of arrays, and back.

Decoding builds only the registered records, and holds each field to its annotation. It reports
a fault as a plain ``ValueError`` that says where the fault lies.
"""

import functools
import math
import typing
from dataclasses import fields
from typing import Any

import numpy as np
from typeguard import CollectionCheckStrategy, TypeCheckError, check_type

from credenet._records import RECORDS

Arrays = dict[str, np.ndarray]

# Fields named n_* size the arrays that a prediction builds, except for these two tallies.
_TALLIES = ("n_rows", "n_trajectories")
LARGEST_SIZE = 5_000_000


class UnknownError(ValueError):
    """A name in a file that this release does not know."""


def encode(value: Any, arrays: Arrays) -> Any:
    """Turn a value into JSON, and set its arrays aside in ``arrays`` under their file names."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$type": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple):
        return [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"$type": "dict", "items": encode(tuple(value.items()), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return {"$type": "array", "file": name, "shape": list(value.shape)}
    tags = {record: tag for tag, record in RECORDS.items()}
    if type(value) not in tags:
        raise TypeError(f"a model file cannot hold a {type(value).__qualname__}")
    # Leaving out what is unused lets a release that lacks a field read files that need none.
    members = {
        field.name: encode(member, arrays)
        for field in fields(value)
        if (member := getattr(value, field.name)) is not None or field.default is not None
    }
    return {"$type": tags[type(value)], **members}


def decode(node: Any, arrays: Arrays, where: str) -> Any:
    """Undo `encode`. Each array is taken out of ``arrays``, so that none is handed out twice."""
    if isinstance(node, list):
        return tuple(decode(item, arrays, f"{where}[{at}]") for at, item in enumerate(node))
    if not isinstance(node, dict):
        return node
    members = dict(node)
    tag = members.pop("$type")
    if tag == "float":
        return float(members["value"])
    if tag == "dict":
        return dict(decode(members["items"], arrays, where))
    if tag == "array":
        array = arrays.pop(members["file"], None)
        if array is None or list(array.shape) != members["shape"]:
            raise ValueError(f"the array for {where} is absent or has the wrong shape")
        return array
    if tag not in RECORDS:
        raise UnknownError(f"{where} has the unknown type {tag!r}")
    annotations = _annotations(RECORDS[tag])
    for name in sorted(members.keys() - annotations.keys()):
        raise UnknownError(f"{where} has the unknown field {name!r}")
    values = {name: decode(own, arrays, f"{where}.{name}") for name, own in members.items()}
    for name, value in values.items():
        _check_field(name, value, annotations[name], where)
    return RECORDS[tag](**values)  # Absent fields take their defaults.


def _check_field(name: str, value: Any, annotation: Any, where: str) -> None:
    is_size = name.startswith("n_") and isinstance(value, int)
    try:
        check_type(value, annotation, collection_check_strategy=CollectionCheckStrategy.ALL_ITEMS)
        if is_size and isinstance(value, bool):
            raise TypeCheckError("only Python counts it as an integer")
    except TypeCheckError:
        raise ValueError(f"{where}.{name} holds the wrong kind of value") from None
    if is_size and name not in _TALLIES and not 0 <= value <= LARGEST_SIZE:
        raise ValueError(f"{where}.{name} is an impossible size")


@functools.cache
def _annotations(record: type) -> dict[str, Any]:
    hints = typing.get_type_hints(record)
    return {field.name: hints[field.name] for field in fields(record)}
