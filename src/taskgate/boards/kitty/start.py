"""The commit from which a work package's own work begins."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from taskgate.boards.kitty.mission import Mission
from taskgate.events.log import FOLDER, EventLog, evidence_of
from taskgate.repo.base import Base, Branches
from taskgate.repo.queries import committed_at, newest_of
from taskgate.repo.trees import diff, tree_of


def start_of(mission: Mission, package: str, base_commit: str | None, head: str, globs: Sequence[str]) -> Base | None:
    """A lane merges in several lines of other people's work. The base is the one that leaves the least to explain."""
    repo = mission.repo
    found = [
        Base(commit, chosen_by, may_predate_pulls=not mission.has_branch(repo.branch or ""))
        for chosen_by, tips in _others_work(mission, package, base_commit)
        if tips and (commit := repo.merge_base(head, *tips))
    ]
    if len({base.commit for base in found}) < 2:
        return found[0] if found else None
    own = (FOLDER, *globs)
    ours = tree_of(repo, head, own).id
    sizes = {base.commit: len(diff(repo, tree_of(repo, base.commit, own).id, ours)) for base in found}
    newest = newest_of(repo, sizes)
    return min((base for base in found if base.commit in newest), key=lambda base: sizes[base.commit])


def _others_work(mission: Mission, package: str, base_commit: str | None) -> Iterator[tuple[str, list[str]]]:
    repo, lane = mission.repo, mission.lane_of(package)
    started_at, log = mission.status().of(package).started_at, EventLog(mission.root)
    # Anyone can edit base_commit. A commit made since the package started may hold the package's own work.
    if base_commit and started_at and (commit := repo.commit(base_commit)):
        made = datetime.fromtimestamp(committed_at(repo, commit), UTC)
        if made.isoformat()[:19] <= started_at[:19]:
            yield f"the base_commit of {package}", [commit]
    if not mission.has_branch(repo.branch or ""):
        return  # the work is done on the target branch itself
    branches = Branches(repo)
    names = [mission.plan.get("mission_branch"), mission.meta.get("target_branch") or mission.plan.get("target_branch")]
    names += [name for earlier in lane.get("depends_on_lanes", ()) for name in mission.branches(earlier)]
    for name in names:
        if name and name != repo.branch:
            yield f"merge-base with {name}", branches.tips.get(name, [])
    for other in lane.get("wp_ids", ()):
        if other != package and started_at:
            events = log.read(f"{mission.name}/{other}").events
            reviewed = [
                e.get("commit") for e in events if e["kind"] == "move" and e["at"] < started_at and evidence_of(e)
            ]
            yield f"the review of {other}", list(filter(None, (repo.commit(str(commit)) for commit in reviewed[-1:])))
