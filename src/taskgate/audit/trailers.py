"""`Retires-Tests:` trailers. A gate in CI honours them and records no event, so they are read from git's history."""

from taskgate.events.log import SCHEMA, Event, evidence_of, listed, timestamp
from taskgate.project.project import Project
from taskgate.repo.queries import Trailers, commits_with_trailer


def retiring_commits(project: Project, revisions: str) -> list[Trailers]:
    return commits_with_trailer(project.repo, "Retires-Tests", revisions)


def retirement_of(project: Project, commit: Trailers, noted: list[Event]) -> Event | None:
    """The push or the finish that recorded which tests this commit retired."""
    retiring = (event for event in noted if listed(evidence_of(event), "retired_nodeids"))
    later = (event for event in retiring if not _is_in(project, commit, (evidence_of(event) or {}).get("base")))
    return next((event for event in later if _is_in(project, commit, event)), None)


def _is_in(project: Project, commit: Trailers, place: object) -> bool:
    tip = project.repo.resolve(place.get("commit"), "commit") if isinstance(place, dict) else None
    return tip is not None and project.repo.is_ancestor(commit.commit, tip)


def unrecorded_trailers(project: Project, noted: list[Event]) -> list[Event]:
    commits = retiring_commits(project, "HEAD") if project.repo.head else []
    mask = project.secrets.mask
    return [
        {
            "schema": SCHEMA,
            "event_id": f"{commit.commit}:trailer",
            "kind": "commit",
            "task_id": None,
            "at": timestamp(commit.written),
            "actor": commit.author,
            "commit": commit.commit,
            "force": False,
            "reason": mask(commit.subject),
            "policy_metadata": {"pre_review_gate": {"retired_nodeids": list(map(mask, commit.values))}},
        }
        for commit in commits
        if not retirement_of(project, commit, noted)
    ]
