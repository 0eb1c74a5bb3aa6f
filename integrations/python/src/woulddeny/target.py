"""Finds the middleware that `module:attribute` names."""

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .errors import UsageError
from .recorder import Recorded


def load(target: str) -> Callable[[], Any]:
    """A function that returns the TealTigerMiddleware. The target is one, or a callable that makes one."""
    module, _, attribute = target.partition(":")
    if not module or not attribute:
        raise UsageError(f"{target!r} is not MODULE:ATTRIBUTE, as in app:governance")
    try:
        found: Any = functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise UsageError(f"cannot load {target}: {error}") from error

    def make() -> Any:
        made = found
        if callable(made) and not isinstance(made, Recorded) and not _is_governance(made):
            try:
                made = made()
            except TypeError as error:
                raise UsageError(f"{target} is no TealTigerMiddleware, and calling it failed: {error}") from error
        made = made.governance if isinstance(made, Recorded) else made
        if not _is_governance(made):
            raise UsageError(f"{target} gives a {type(made).__name__}, not a TealTigerMiddleware of AG2 1.0.3 or later")
        return made

    return make


def _is_governance(value: object) -> bool:
    return all(hasattr(value, name) for name in ("policies", "_policy_digest", "_frozen_agents"))


def implementation(governance: Any) -> ModuleType:
    """The module in which AG2 defines the middleware, even if the object is of a subclass."""
    classes = type(governance).__mro__[:-1]
    return sys.modules[next((c for c in classes if c.__module__.startswith("ag2.")), classes[0]).__module__]
