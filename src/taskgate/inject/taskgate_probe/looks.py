"""A look at a file, to see whether it is there or how large or old it is, raises no audit event."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def watch_looks(on_look: Callable[[Any], object]) -> None:
    for name in ("stat", "lstat", "access"):
        look = getattr(os, name)
        setattr(os, name, watched := _Watched(look, on_look))
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            supported.update([watched] if look in supported else [])


class _Watched:
    """Like the built-in function, and unlike one of Python's, it does not become a method in a class."""

    def __init__(self, look: Any, on_look: Callable[[Any], object]) -> None:
        self.__wrapped__, self.on_look = look, on_look
        self.__name__, self.__module__ = look.__name__, "os"

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        self.on_look(path)
        return self.__wrapped__(path, *arguments, **options)

    def __reduce__(self) -> str:
        return str(self.__name__)
