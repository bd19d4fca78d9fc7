"""The command line. Each command is a module, loaded only when it is called."""

import gc
import io
import signal
import sys
from importlib import import_module

import click

from taskgate.errors import BUG, INTERRUPTED, USAGE, CannotTell, TaskgateError, log_traceback
lazy from taskgate.report.text import say

COMMANDS = {
    "init": "Detect the board, runner and trunk, and write taskgate.toml.",
    "new": "Add a task to the board.",
    "list": "List the tasks.",
    "board": "Show the board as columns, each card with its last verdict.",
    "show": "Show one task and its history.",
    "log": "Show the events of one task, or of all.",
    "move": "Move a task. The gate runs on for_review.",
    "check": "Run the gate, with no move and no event.",
    "scope": "Show what would run and why. Runs no test.",
    "baseline": "Run the suite at the base now, so that later gates are quick.",
    "next": "Print a task's next unticked item, and no other.",
    "tick": "Tick item N of a task's checklist, if the gate lets it.",
    "hooks": "Install, uninstall or show the git hooks and the agents' finish guard.",
    "hook": "What the hooks call.",
    "audit": "List every bypass: who, when, why and which failures.",
    "approve": "Record a person's consent to the present bypasses of a task or a commit.",
    "verify": "For CI: check that reviewed tasks have evidence, and that no event was rewritten.",
    "report": "Write the evidence for a reviewer, as Markdown or as one HTML page.",
    "fix": "Make mechanical repairs, and keep them only if nothing gets worse.",
    "clean": "Remove checkouts, copies of packages and caches.",
    "doctor": "Say why the gate could not verify here, and the fix.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]  # here, `list` becomes the module of that command once it is loaded

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"taskgate.cli.{cmd_name}").command
        command.name, command.short_help = cmd_name, COMMANDS[cmd_name]
        command.help = "\n\n".join(filter(None, (COMMANDS[cmd_name], command.callback.__doc__)))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="taskgate")
def taskgate() -> None:
    """A regression gate for markdown task boards, git push and coding agents."""


def main() -> None:
    """Runs a command, and turns any exception into a message and an exit code."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):  # so that these end the tests too, as Ctrl-C does
            signal.signal(getattr(signal, name), signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows, say, cannot take every character
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # the default collects again and again while a large board or log is read
    try:
        sys.exit(taskgate.main(prog_name="taskgate", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(USAGE)
    except click.Abort, KeyboardInterrupt:
        _fail("interrupted", INTERRUPTED)
    except (TaskgateError, CannotTell, OSError) as error:
        _fail(f"error: {error}", USAGE)
    except Exception as error:
        _fail(f"this is a bug in taskgate: {error!r}. The traceback is in {log_traceback()}", BUG)
    finally:
        gc.freeze()  # skips the collection at exit


def _fail(message: str, code: int) -> None:
    say(f"taskgate: {message}", "red", err=True)
    sys.exit(code)
