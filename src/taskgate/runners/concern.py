"""Whether a change may have anything to do with a suite, for when no trace can say."""

import posixpath

from taskgate.core.files import is_under
from taskgate.core.paths import is_for_one_language
from taskgate.project.sides import Change
from taskgate.repo.search import files_with, globs_under
from taskgate.runners.model import Runner


def folder_of_another(runner: Runner, path: str) -> str | None:
    """The folder of the other suite that holds `path`, unless that folder holds this suite too."""
    apart = (other.root for other in runner.neighbours if not is_under(runner.root, other.root))
    return None if runner.owns(path) else max((at for at in apart if is_under(path, at)), key=len, default=None)


def may_concern(runner: Runner, change: Change, suffixes: tuple[str, ...] = ()) -> bool:
    """Any file may, but for one in another language or another suite's folder, if this suite never names it.

    `suffixes` are those of the suite's sources and manifests. With none, it may be in any language.
    """
    names = set()
    for path in (*change.relevant, *change.maybe_read):
        if folder := folder_of_another(runner, path):
            names |= {posixpath.basename(folder), posixpath.basename(folder).replace("-", "_")}
        elif suffixes and is_for_one_language(path) and not path.endswith(suffixes):
            names.add(posixpath.basename(path))
        else:
            return True
    searched = globs_under(runner.root, suffixes or ("",))
    return any(map(runner.owns, files_with(change.head.session.repo, change.head.tree.id, names, searched)))
