"""Django reads a template once. Each later lookup stands for the same reads, so that every test shows its templates."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any


class Templates:
    def __init__(self, on_read: Callable[[str], None]) -> None:
        self.on_read = on_read
        self._reads: dict[str, set[str]] = {}  # by lookup, with the places where the template was not
        self._under_way: list[str] = []

    def note(self, path: str) -> None:
        for key in self._under_way:
            self._reads[key].add(path)

    def watch(self, cached_loaders: Any) -> None:
        look_up = cached_loaders.Loader.get_template

        @wraps(look_up)
        def get_template(loader: Any, template_name: Any, skip: Any = None) -> Any:
            __tracebackhide__ = True
            key = loader.cache_key(template_name, skip)
            for path in list(self._reads.setdefault(key, set())):
                self.on_read(path)
            self._under_way.append(key)
            try:
                return look_up(loader, template_name, skip)
            finally:
                self._under_way.remove(key)

        cached_loaders.Loader.get_template = get_template
