"""Which of a tree's files anything opens during a run. Linux tells this of native code too, which no trace sees."""

import posixpath
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack

lazy from inotify_simple import INotify, flags

from taskgate.project.sides import Side

_MOST_FOLDERS = 3000  # a user has only so many watches


class Opens(ExitStack):
    def __init__(self, side: Side, is_wanted: bool, ignored: Iterable[str] = ()) -> None:
        super().__init__()
        self.paths: Counter[str] | None = None  # how often. None: could not tell
        folders = {posixpath.dirname(path) for path in side.files if is_wanted}
        folders |= {folder for folder in {*map(posixpath.dirname, ignored)} if (side.root / folder).is_dir()}
        if sys.platform == "linux" and is_wanted and len(folders) <= _MOST_FOLDERS:
            try:
                self._queue = self.enter_context(INotify())
                wanted = flags.OPEN | flags.CLOSE_NOWRITE  # Linux makes one of two like events in a row
                self._folders = {self._queue.add_watch(side.root / folder, wanted): folder for folder in folders}
            except OSError:
                return
            self.paths = Counter()

    def look(self) -> None:
        while self.paths is not None and (events := self._queue.read(timeout=0)):
            if any(event.wd not in self._folders for event in events):  # the queue overflowed
                self.paths = None
            else:
                opens = (event for event in events if event.mask & flags.OPEN)
                self.paths.update(posixpath.join(self._folders[event.wd], event.name) for event in opens)
