"""Which tests of a JavaScript suite a change can reach, before the runner itself is asked."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from taskgate.core.files import is_under
from taskgate.core.paths import is_js_test, is_test_path
from taskgate.project.sides import Change
from taskgate.runners.js.manifests import strings
from taskgate.runners.js.mentions import SUFFIXES, mentions_in
from taskgate.runners.js.modules import modules
from taskgate.runners.js.script import Script
from taskgate.runners.js.settings import is_setting, without_unloaded
from taskgate.runners.reach import Reach, readers

_READS_FILES = re.compile(r"(node:)?(fs|child_process|worker_threads|vm)\b|(fast-|tiny)?glob|execa|cross-spawn|zx$")
_REWIRES = re.compile(
    r"alias|plugins|moduleNameMapper|resolver|modulePaths|moduleDirectories|tsconfigPaths|NODE_PATH|react-scripts|craco"
    r"""|next/jest|preset\W+(?!ts-jest)\w"""
)


class JsScope:
    def __init__(
        self,
        change: Change,
        root: str,
        owns: Callable[[str], bool],
        scripts: list[Script],
        tests_elsewhere: Iterable[str] = (),
    ) -> None:
        self.change, self.root, self.owns = change, root, owns
        self.command = " ".join(script.line() for script in scripts)
        self.modules = modules(change.head, change.base)
        self.reach = Reach()
        self._walked: set[str] = set()
        self._walk([*(path for path in self.modules.under(root) if path.endswith(SUFFIXES)), *tests_elsewhere])
        self._link_settings()
        self._link_data()
        self._link_computed()

    def _walk(self, starts: Iterable[str]) -> None:
        for node, used in self.modules.uses(starts, self._walked).items():
            self._walked.add(node)
            self.reach.uses[node] |= used

    @property
    def code(self) -> set[str]:
        """The modules in the suite's folder, and all that they lead to."""
        return {path for path in self._walked if path in self.modules.mentions}

    @property
    def likely_tests(self) -> set[str]:
        return {path for path in self.code if self.owns(path) and is_test_path(path)}

    @cached_property
    def affected(self) -> dict[str, str | None]:
        return self.reach.affected_by(self.change.paths)

    @property
    def is_concerned(self) -> bool:
        reached = (node for node in self.affected if node.endswith(SUFFIXES) and is_under(node, self.root))
        return bool(self.reach.widening) or any(reached)

    @cached_property
    def configs(self) -> set[str]:
        """The runner's configuration files, and the files that the script or package.json names."""
        manifest, anchor = self.modules.packages.get(self.root, {}), posixpath.join(self.root, "package.json")
        found = set(filter(self._applies, self.modules.runner_configs))
        inline = without_unloaded(json.dumps([manifest.get("jest"), manifest.get("mocha")], ensure_ascii=False))
        words = re.findall(r"""[^\s"'=]+""", self.command) + re.findall(r'"([^"]+)"', inline)
        named = set().union(*(self.modules.named(anchor, word) for word in words if "." in word or "/" in word))
        found |= {path for path in named if not is_js_test(path)}
        for path in found & self.change.head.files.keys():
            text = without_unloaded(self.change.head.text(path))
            self.reach.uses[path].update(*(self.modules.named(path, name) for name in mentions_in(text).paths))
            self.reach.uses[path] |= self._presets(re.findall(r"""(?:preset|setup\w*)\W+["']([^"']+)""", text, re.I))
        found |= self._presets(strings(manifest.get("jest")))
        self._walk(self.reach.needed_by(found))
        return found

    def _presets(self, names: list[str]) -> set[str]:
        workspace = self.modules.workspace
        folders = [workspace[package] for package in workspace for name in names if is_under(name, package)]
        return {path for folder in folders if folder != self.root for path in self.modules.under(folder)}

    @cached_property
    def shared(self) -> set[str]:
        """What every test loads."""
        return self.reach.needed_by(self.configs)

    @cached_property
    def config_text(self) -> str:
        head = self.change.head
        paths = [path for path in self.shared if path in head.files and (path in self.configs or "config" in path)]
        texts = head.session.repo.read_many(head.files[path].blob for path in paths).values() if paths else ()
        own = str(self.modules.packages.get(self.root, {}).get("jest", ""))
        return "\n".join([self.command, own, *(text.decode(errors="replace") for text in texts)])

    @property
    def is_rewired(self) -> bool:
        """Whether the configuration may send an import to a file that its text does not name."""
        return _REWIRES.search(self.config_text) is not None

    def built_packages(self) -> list[str]:
        """Packages that the change alters, and whose compiled output this suite's files import."""
        if not self.modules.builds:
            return []
        needed = self.reach.needed_by([*self.likely_tests, *self.configs]) & self.affected.keys()
        return [
            package for node, package in self.modules.builds.items() if node in needed and not self._aliased(package)
        ]

    def _aliased(self, package: str) -> bool:
        name = str(self.modules.packages.get(package, {}).get("name", package)).partition("/")[0]
        to_source = rf"(?s)(alias|moduleNameMapper).*{re.escape(name)}.*src|tsconfigPaths|pathsToModuleNameMapper"
        return package != self.root and re.search(to_source, self.config_text) is not None

    def _applies(self, path: str) -> bool:
        return is_under(self.root, posixpath.dirname(path)) or self.owns(path)

    def _link_settings(self) -> None:
        for path in self.change.paths:
            folder = posixpath.dirname(path)
            is_implicit = self.owns(path) and ("__mocks__/" in path or path.endswith(".d.ts"))
            if path in self.shared or (is_setting(path) and is_under(self.root, folder)) or is_implicit:
                self.reach.widen(path, is_used=not path.endswith(".d.ts"))  # no test runs a declaration
            elif is_setting(path):
                for file in self.code & self.modules.under(folder):
                    self.reach.uses[file].add(path)

    def _link_data(self) -> None:
        reach, change = self.reach, self.change
        others = [path for path in change.paths if not (path.endswith(SUFFIXES) or is_setting(path))]
        imported = {path for used in reach.uses.values() for path in used} if others else set()
        for path in others:
            tested = re.sub(r"__snapshots__/(.*)\.snap$", r"\1", path)
            if tested != path and tested in self.modules.paths:
                reach.uses[tested].add(path)
            elif self.owns(path) and change.is_data(path) and not (path in imported and _is_module_data(path)):
                reach.widen(path, is_used=False)
        fixtures = [path for path in change.paths if "fixture" in path]
        unplaced = [path for path in {*others, *fixtures} if "__snapshots__/" not in path]
        for reader, paths in readers(change.head, unplaced, self.root, SUFFIXES).items():
            reach.uses[reader] |= paths

    def _link_computed(self) -> None:
        """A file that loads code by a computed name, or a test that reads files, may use any of its package."""
        changed: dict[str, set[str]] = {}
        for path in self.change.relevant:
            changed.setdefault(self.modules.package_of(path), set()).update([path] if path.endswith(SUFFIXES) else [])
        for file in (file for file in self.code if self.modules.package_of(file) in changed):
            said = self.modules.mentions[file]
            if said.is_computed or (is_test_path(file) and any(map(_READS_FILES.match, said.imports))):
                self.reach.may_use[file] |= changed[self.modules.package_of(file)]
        if self.reach.may_use and not self.reach.affected_by(self.change.paths).keys().isdisjoint(self.configs):
            self.reach.widening = self.reach.widening or self.change.relevant


def _is_module_data(path: str) -> bool:
    return path.endswith((".css", ".scss", ".less", ".svg", ".png"))
