"""When each hook last ran. Only that shows that a manager or an agent really calls it."""

from contextlib import suppress

from taskgate.repo.git import Repo


def note_firing(repo: Repo, hook: str) -> None:
    with suppress(OSError):  # a full disk is no reason to stop a push
        (repo.state_dir / "fired").mkdir(parents=True, exist_ok=True)
        (repo.state_dir / "fired" / hook).touch()


def last_firing(repo: Repo, hook: str) -> float | None:
    with suppress(FileNotFoundError):
        return (repo.state_dir / "fired" / hook).stat().st_mtime
    return None
