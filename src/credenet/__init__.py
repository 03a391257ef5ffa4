"""Bayesian neural networks for tables: honest error bars with nothing to tune."""

import lazy_loader as _lazy_loader

__version__ = "0.1.0"

# The stub beside this file lists the public names. Each is imported when it is first used, so that
# `credenet --help` need not wait for scikit-learn.
__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("datasets", "decision", "metrics", "plot")]
