"""Rewriting the documents of older formats, as plain JSON, into the present one."""

import re
from collections.abc import Callable
from typing import Any

Node = dict[str, Any]

VERSION = 3


def migrate(document: Node, version: int) -> None:
    for older in range(version, VERSION):
        _visit(document, _TO_NEXT_FORMAT[older])


def _visit(node: Any, rewrite: Callable[[Node], None]) -> None:
    if isinstance(node, dict):
        rewrite(node)
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            _visit(child, rewrite)


def _from_format_1(node: Node) -> None:
    match node.get("$type"):
        case "posterior.cloud":
            node["$type"] = "posterior.linearized_network"
        case "posterior.linearized":
            node["members"] = node.pop("clouds")
        case "origin":  # The name of the file and of its weights stood only in the command.
            words = node["command"]
            node["table_name"] = words[2] if len(words) > 2 else ""
            weights = [word.partition("=")[2] for word in words if word.startswith("--weight=")]
            node["role_columns"] = [["sample_weight", name] for name in weights]
        case "novelty.category":
            node["penalties"] = node.pop("surprises")
        case "diagnostics":
            node["_notices"] = [_notice(text) for text in node.pop("warnings")]


def _notice(text: str) -> Node:
    """Format 1 kept a warning as text, with its remedies worded for Python."""
    command = re.sub(r'\b(method|noise)="([a-z]+)"', r"--\1 \2", text)
    return {"$type": "notice", "parts": [{"$type": "phrase", "python": text, "command": command}]}


def _from_format_2(node: Node) -> None:
    """Otherwise format 3 only adds fields, whose defaults mean what their absence did."""
    if node.get("$type") == "likelihood.measured":
        flags = {"censored": "is_censored", "y_std": "has_y_std", "exposure": "has_exposure"}
        node["fields"] = [name for name, flag in flags.items() if node.pop(flag, False)]
    if node.get("$type") == "posterior.radial":
        node |= node.pop("linear") | {"front": node.pop("basis")}
    if offsets := node.pop("group_offsets", None):
        node["spreads"] = [{"$type": "posterior.spread", "offsets": offsets}]


_TO_NEXT_FORMAT = {1: _from_format_1, 2: _from_format_2}
