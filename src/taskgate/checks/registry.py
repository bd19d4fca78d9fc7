"""Every check, and running those that are on."""

from taskgate.checks.behaviour import behaviour
from taskgate.checks.breadth import breadth
from taskgate.checks.commands import Commands
from taskgate.checks.deliverables import deliverables
from taskgate.checks.model import Check, Work
from taskgate.checks.reproduction import reproduction
from taskgate.checks.result import Checked, CheckStatus, Report
from taskgate.config.options import CheckOptions
from taskgate.core.plugins import load_plugins
from taskgate.errors import CannotTell, TaskgateError

CHECKS: dict[str, Check] = {
    "reproduction": reproduction,
    "deliverables": deliverables,
    "breadth": breadth,
    "behaviour": behaviour,
}


def run_checks(work: Work) -> list[Checked]:
    plugins = {name: check for name, check in load_plugins(CheckOptions.PLUGINS).items() if name not in CHECKS}
    commands = Commands(work.head).checks(work.options.commands)
    levels = {name: (work.options.level(name), check) for name, check in (CHECKS | plugins | commands).items()}
    return [
        Checked(name, level, report)
        for name, (level, check) in levels.items()
        if level != "off" and (report := _run(name, check, work))
    ]


def _run(name: str, check: object, work: Work) -> Report | None:
    if not callable(check):
        raise TaskgateError(f"the check plugin {name} must be a function")
    try:
        report = check(work)
    except CannotTell as error:
        report = Report(CheckStatus.UNVERIFIED, [error.doubt.cause], error.doubt.fix, error.doubt.detail)
    if not isinstance(report, Report | None):
        raise TaskgateError(f"the check plugin {name} must return a taskgate.checks.result.Report, or None")
    mask = work.project.secrets.mask
    return report and report._replace(findings=list(map(mask, report.findings)), detail=mask(report.detail))
