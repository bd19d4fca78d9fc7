"""Makes imports find this checkout's code, whatever is installed, and reports where they really came from."""

from __future__ import annotations

import atexit
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

from .stream import Writer, read_plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_BUILT = (*EXTENSION_SUFFIXES, "version.py")  # what an installed copy has, and a checkout may not


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


class Redirect:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.root: str = plan["root"]
        self.packages: dict[str, str] = plan["packages"]
        self.proof: str = plan["proof"]
        self.may_lend: set[str] | None = plan["may_lend"]  # folders that are not on the path. None: any
        self.has_others = bool(plan["others"])
        # Longest first, since a linked worktree may lie inside the main one.
        self.roots = sorted([self.root, *plan["others"]], key=len, reverse=True)
        self.copies: dict[str, str] = {}  # package name to the site-packages that holds an old copy

    def owner(self, path: str) -> str | None:
        if not _is_installed(path):
            for root in self.roots:
                if path == root or path.startswith(root + os.sep):
                    is_environment = sys.prefix.startswith(root + os.sep) and path.startswith(sys.prefix + os.sep)
                    return None if is_environment else root
        return None

    def own(self, path: str) -> str:
        """The same place in this checkout, for a path in another."""
        owner = self.owner(path)
        return self.root + path[len(owner) :] if owner else path

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if not self.has_others and top not in self.packages:
            return None
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in finders if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        origin = spec.origin if spec and spec.has_location else None
        if origin and self.own(origin) != origin:
            return self._moved(name, self.own(origin))
        home = self.packages.get(name)
        is_lent = spec is None and (self.may_lend is None or home in self.may_lend)
        if home is not None and (is_lent or (origin and _is_installed(origin))):
            if origin:
                self.copies[name] = os.path.dirname(os.path.dirname(origin))
            else:
                self._send("lent", home)
            return PathFinder.find_spec(name, [os.path.normpath(os.path.join(self.root, home))]) or spec
        if spec is None and top in self.copies:
            built = PathFinder.find_spec(name, [os.path.join(self.copies[top], *name.split(".")[:-1])])
            return built if built and str(built.origin).endswith(_BUILT) else None
        if spec and not origin and spec.submodule_search_locations:
            places = list(spec.submodule_search_locations)  # a namespace package
            if any(self.own(place) != place for place in places):
                spec.submodule_search_locations = [self.own(place) for place in places]
        return spec

    def _moved(self, name: str, origin: str) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, origin)

    def watch_children(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            program, words, _, env = arguments
            words = [os.fsdecode(word) for word in ([words] if isinstance(words, (str, bytes)) else words)]
            line = " ".join([os.fsdecode(program or ""), *words[:3]])
            env = os.environ if env is None else env
            kept = "TASKGATE_REDIRECT" in env and _HOME in env.get("PYTHONPATH", "") and not {"-I", "-E"} & {*words[:3]}
            name = os.path.basename(words[0]) if words else ""
            is_script = (
                os.path.isfile(os.path.join(os.path.dirname(sys.executable), name)) and sys.prefix != sys.base_prefix
            )
            if not kept and ("python" in line or is_script):
                self._send("escaped")

    def report(self) -> None:
        own, foreign = False, []
        for name, module in list(sys.modules.items()):
            file = module_file(module)
            if file and not file.startswith(_HOME):
                owner = self.owner(file)
                own = own or owner == self.root
                old_copy = name in self.packages and _is_installed(file) and not file.endswith(_BUILT)
                if old_copy or owner not in (None, self.root):
                    foreign.append(name)
        if foreign or own:
            self._send("foreign" if foreign else "own", foreign)

    def _send(self, *record: object) -> None:
        if os.path.isdir(self.proof):
            writer = Writer(self.proof)
            writer.send(*record)
            writer.file.close()


def module_file(module: object) -> str | None:
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")  # without waking a lazy module
    except AttributeError:
        return None
    return file if isinstance(file, str) else None


_HOME = os.path.dirname(os.path.dirname(__file__))


def install(plan_file: str) -> None:
    plan = read_plan(plan_file)
    redirect = Redirect(plan)
    for index, entry in enumerate(sys.path):
        if entry != _HOME and redirect.owner(real := os.path.realpath(entry)):
            sys.path[index] = redirect.own(real)
    sys.meta_path.insert(0, redirect)
    atexit.register(redirect.report)
    if redirect.has_others:
        sys.addaudithook(redirect.watch_children)
    if plan["own_database"]:
        _keep_apart(plan)
    if os.path.isdir(folder := os.path.join(plan["children"], str(os.getppid()))):
        from .child import Child

        Child(plan["root"], folder)


def _keep_apart(plan: dict[str, Any]) -> None:
    from . import django_database
    from .connections import ConnectionLog

    log = os.environ.get("TASKGATE_CONNECTIONS")
    connections = ConnectionLog(log) if log else None

    def on_failure() -> None:
        if connections:
            connections.note("database", "a database server on which it could not make its own test database")

    django_database.install(plan["root"], plan["in_place"], on_failure)
