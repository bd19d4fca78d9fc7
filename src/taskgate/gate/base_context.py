"""The base and the rules that a change is held to. A change cannot loosen its own gate."""

from dataclasses import dataclass, field, replace

from taskgate.boards.model import Task
from taskgate.config.differences import changed, differences, granted
from taskgate.config.options import Config, ReviewOptions, TaskSettings
from taskgate.config.read import config_at
from taskgate.errors import CannotTell, Doubt, TaskgateError
from taskgate.gate.stack import STACKED, task_beneath
from taskgate.project.project import Project
from taskgate.repo.base import Base, Branches, branch_base, choose_base
from taskgate.repo.git import Repo

_UNREADABLE = Config(ReviewOptions(fail_on_pre_review_regression=True))


@dataclass
class BaseContext:
    base: Base | Doubt
    config: Config  # the base's
    configs: list[Config]  # every configuration that has a say in the policy
    differences: list[str] = field(default_factory=list)  # settings that the change itself alters
    warnings: list[str] = field(default_factory=list)
    base_settings: TaskSettings = field(default_factory=TaskSettings)  # the task's, as the base has them
    usual_base: Base | None = None  # the base without a `base_branch` that the change brings in


def find_trunk(branches: Branches, head: str, head_config: Config) -> str | None:
    """`review.trunk` as the base has it. The head's counts only where no base can be found without it."""
    detected, claimed = branches.detect_trunk(), head_config.review.trunk
    repo = branches.repo
    if detected is None:
        return claimed

    def trunk_at_base_with(name: str) -> str | None:
        try:
            return config_at(repo, branch_base(branches, head, name).commit).review.trunk
        except CannotTell, TaskgateError:
            return None  # named later, when this base is used

    if agreed := trunk_at_base_with(detected):
        return agreed
    is_shared = claimed != repo.branch or repo.commit("@{upstream}") is not None
    return claimed if claimed and is_shared and trunk_at_base_with(claimed) == claimed else detected


def find_base_context(
    project: Project, task: Task | None, head: str, head_config: Config, given: Base | Doubt | None
) -> BaseContext:
    base, usual = (given, None) if given else _bases(project, task, head, head_config)
    unaided = _bases(project, task, head, head_config)[0] if task and isinstance(base, Base) and base.is_given else None
    base_context = BaseContext(base, head_config, [head_config, *project.board_configs])
    if isinstance(base, Doubt):
        return base_context
    base_context.config = _readable_config(project.repo, base, base_context)
    configs = [head_config, base_context.config]
    if task:
        hidden = unaided if isinstance(unaided, Base) and _hides_work(project, base, unaided, head) else None
        base_context.base_settings = _settings_at(project, task, hidden or usual or base)
        if hidden:
            configs.append(_readable_config(project.repo, hidden, base_context))
            moved = changed(f"{task.id}: the base", hidden.commit[:10], base.commit[:10])
            base_context.differences.append(f"{moved} by --base, which hides commits of this work")
        elif usual and base_context.base_settings.base_branch != task.settings.base_branch:
            base_context.usual_base = usual
            configs.append(_readable_config(project.repo, usual, base_context))
            base_context.config = replace(base_context.config, scope=configs[-1].scope)
        base_context.differences += granted(task.id, base_context.base_settings, task.settings)
    base_context.configs = [*configs, *project.board_configs]
    if base.left_trunk_at:  # the task beneath cannot ease this one's policy either
        base_context.configs.append(_readable_config(project.repo, Base(base.left_trunk_at, ""), base_context))
    base_context.differences += differences(configs[-1], head_config)
    return base_context


def _bases(project: Project, task: Task | None, head: str, config: Config) -> tuple[Base | Doubt, Base | None]:
    known = project.board.base(task, head) if task else None
    branches = Branches(project.repo)
    trunk = find_trunk(branches, head, config)
    started_at = project.started_at(task.id) if task else None

    def choose(base_branch: str | None) -> Base | Doubt:
        try:
            return choose_base(branches, head, trunk, base_branch, started_at, task is not None)
        except CannotTell as error:
            return error.doubt

    usual = known or choose(None)
    if task and task.settings.base_branch:
        return choose(task.settings.base_branch), usual if isinstance(usual, Base) else None
    if not task or known or isinstance(usual, Doubt) or project.repo.branch == trunk:
        return usual, None
    if beneath := task_beneath(project, branches, task.id, head, usual.commit):
        return Base(beneath.commit, f"{STACKED} {beneath.task_id}", left_trunk_at=usual.commit), None
    return usual, None


def _hides_work(project: Project, given: Base, unaided: Base, head: str) -> bool:
    """Whether the given base already holds code that the gate would otherwise judge."""
    shared = project.repo.merge_base(head, given.commit)
    if shared is None or project.repo.is_ancestor(shared, unaided.commit):
        return False
    return project.tree(shared).id != project.tree(unaided.commit).id


def _readable_config(repo: Repo, base: Base, base_context: BaseContext) -> Config:
    try:
        return config_at(repo, base.tree or base.commit)
    except TaskgateError as error:
        base_context.warnings.append(f"the base's configuration cannot be read, so it counts as blocking: {error}")
        return _UNREADABLE


def _settings_at(project: Project, task: Task, base: Base) -> TaskSettings:
    if task.settings == TaskSettings():
        return task.settings
    return project.settings_at(base.tree or base.commit, task)
