"""Whether node_modules holds what a changed lock file or package.json asks for."""

import posixpath
import re
from pathlib import Path

from taskgate.core.files import is_under
from taskgate.core.store import digest
from taskgate.errors import CannotTell, some
from taskgate.project.sides import Change, Side
from taskgate.runners.js.manifests import dependencies, parse, table
from taskgate.runners.js.settings import LOCK_FILES
from taskgate.runners.lockfiles import changes_packages

_INSTALL = {"pnpm-lock.yaml": "pnpm install", "yarn.lock": "yarn install", "bun.lock": "bun install"}
# Where a package manager notes what it installed, and the parts of its lock file that recur there.
_RECEIPTS = {
    "pnpm-lock.yaml": (
        (".pnpm/lock.yaml",),
        r"(?m)^  ['/]?(\S+@\d[^\s:']*)'?:|^      '?([^\s:']+)'?:\r?\n.*\n        version: (\S+)",
    ),
    "yarn.lock": (
        (".yarn-integrity", ".yarn-state.yml"),
        r'resolved "(.+)"|resolution: "(.+@npm:.+)"(?!(?:\n .*)*\n  conditions)',
    ),
}


def sync_command(side: Side, root: str) -> str:
    locks = [path for path in side.files if _is_lock_of(path, root)]
    lock = max(locks, key=len, default=posixpath.join(root, "package.json"))
    folder, name = posixpath.split(lock)
    return f"Run `{_INSTALL.get(name.removesuffix('b'), 'npm install')}`{f' in {folder}' if folder else ''}."


def _is_lock_of(path: str, root: str) -> bool:
    return posixpath.basename(path) in LOCK_FILES and is_under(root, posixpath.dirname(path))


def shared_inputs(change: Change, root: str) -> list[str]:
    """The base runs on the head's node_modules, so it shares the effect of these."""
    manifests = [path for path in change.paths if posixpath.basename(path) == "package.json"]
    return [path for path in change.paths if _is_lock_of(path, root) and changes_packages(change, path)] + [
        path
        for path in manifests
        if len({str(dependencies(parse(s.read(path)))) for s in (change.base, change.head)}) > 1
    ]


def module_folders(checkout: Path, root: str) -> list[Path]:
    """Where node looks for packages, nearest first."""
    parts = Path(root).parts
    return [checkout.joinpath(*parts[:count], "node_modules") for count in range(len(parts), -1, -1)]


def installed(checkout: Path, root: str) -> str | None:
    names = [".package-lock.json", *(name for receipts, _ in _RECEIPTS.values() for name in receipts)]
    receipts = [
        folder / name for folder in module_folders(checkout, root) for name in names if (folder / name).exists()
    ]
    return digest([receipt.read_bytes() for receipt in receipts]) if receipts else None


def require_synced(change: Change, root: str) -> None:
    for path in shared_inputs(change, root):
        if path in change.head.files and (stale := _stale(change, path, root)):
            cause = f"{path} changed, and node_modules does not match it ({some(stale)})"
            raise CannotTell(cause, sync_command(change.head, root))


def _stale(change: Change, path: str, root: str) -> list[str]:
    folder, name = posixpath.split(path)
    checkout = change.head.session.repo.root
    if name in _RECEIPTS:
        receipts, pattern = _RECEIPTS[name]
        files = [checkout / folder / "node_modules" / receipt for receipt in receipts]
        installed = "".join(file.read_text(errors="replace") for file in files if file.exists())
        old, new, present = (
            {"@".join(filter(None, groups)) for groups in re.findall(pattern, text)}
            for text in (change.base.text(path), change.head.text(path), installed)
        )
        missing = (entry for entry in new - old - present if name == "pnpm-lock.yaml" or entry not in installed)
        return sorted({re.sub(r"\w+://\S*/|[#(].*", "", entry) for entry in missing})
    before, after = parse(change.base.read(path)), parse(change.head.read(path))
    if name == "package.json":
        added = dependencies(after).keys() - dependencies(before).keys() if is_under(root, folder) else set()
        return sorted(
            name for name in added if not any((at / name).exists() for at in module_folders(checkout, folder))
        )
    was, now = table(before, "packages"), table(after, "packages")
    return sorted(
        place.rpartition("node_modules/")[2]
        for place in was.keys() | now.keys()
        if "node_modules/" in place and was.get(place) != now.get(place)
        if not _is_installed(checkout / folder / place / "package.json", table(now, place))
    )


def _is_installed(manifest: Path, locked: dict[str, object]) -> bool:
    """`locked` is empty for a package that should be gone."""
    if not manifest.exists():
        return not locked or any(locked.get(flag) for flag in ("optional", "devOptional", "peer"))
    return bool(locked.get("link")) or parse(manifest.read_bytes()).get("version", "") == locked.get("version")
