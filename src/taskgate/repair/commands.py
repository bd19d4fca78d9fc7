"""`fix.commands`: the project's own fixers, as line-shifting steps."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase

from taskgate.core.scratch import scratch_folder
from taskgate.core.shell import shell_words
from taskgate.project.sides import Side
from taskgate.repair.model import Compiled, Proposal, Refusal, TextEdit
from taskgate.repair.workspace import Contents, Workspace, differing
from taskgate.runners.command import tool_environment

# Our quoting replaces any that the user put around the placeholder.
_FILES = re.compile(r"""(["']?)\{files(?::([^{}]+))?\}\1""")


class FixCommand:
    """Runs once, in a copy of its own, so that whatever it does to other files is left behind there."""

    def __init__(
        self, template: str, workspace: Workspace, copy_of: Callable[[Contents], AbstractContextManager[Side]]
    ) -> None:
        self.template, self.workspace, self.copy_of = template, workspace, copy_of
        self._has_run = False
        self._refusal: Refusal | None = None

    def __call__(self, compiled: Compiled) -> Iterator[Proposal | Refusal]:
        if not self._has_run:
            self._has_run = True
            yield from self._run()
        if self._refusal:
            yield self._refusal

    def _run(self) -> Iterator[Proposal]:
        before = self.workspace.contents()
        if not before or not all(_matching(before, found[2]) for found in _FILES.finditer(self.template)):
            return
        line = _FILES.sub(lambda found: shell_words(_matching(before, found[2])), self.template)
        with self.copy_of(before) as side, scratch_folder() as scratch:
            side.session.progress.stage("running fix.commands")
            finished = side.session.run(side, line, "", tool_environment(side, scratch))
            changed = differing(before, Workspace(side.root, self.workspace.editable).contents())
        # Linters exit with 1 when they leave something unfixed, so the code alone says little.
        if finished.timed_out or finished.code < 0 or (finished.code and not changed):
            ending = "did not finish in time" if finished.timed_out else f"exited with {finished.code}"
            self._refusal = Refusal("", 0, f"`{self.template}` {ending}\n{finished.tail()}".strip())
        elif changed:
            edits = tuple(TextEdit(path, 0, len(before.get(path, b"")), content) for path, content in changed.items())
            yield Proposal("", 0, f"ran `{self.template}`", edits)


def _matching(files: Contents, patterns: str | None) -> list[str]:
    wanted = [pattern.strip() for pattern in (patterns or "*").split(",")]
    paths = [path for path in files if any(fnmatchcase(path, pattern) for pattern in wanted)]
    return [f"./{path}" if path.startswith(("-", "@")) else path for path in paths]
