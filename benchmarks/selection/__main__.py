"""Time taskgate beside the full suite, pytest-testmon and prongs, on seeded edits of real projects."""

import argparse
import sys
from pathlib import Path

from benchmarks import common
from benchmarks.selection import scale
from benchmarks.selection.checkout import Workspace
from benchmarks.selection.contenders import TOOLS
from benchmarks.selection.modes import MODES
from benchmarks.selection.projects import PROJECTS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.selection",
        description=__doc__,
        epilog="modes:\n" + "\n".join(f"  {name:10}{mode.__doc__}" for name, mode in MODES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("mode", nargs="?", choices=MODES, default="run")
    add("--seed", type=int, default=1, help="chooses the edits (default: %(default)s)")
    add("--projects", nargs="+", choices=PROJECTS, metavar="NAME", help="some of %(choices)s")
    add("--edits", nargs="+", type=int, metavar="N", help="only these edits of each project")
    add("--only", nargs="+", choices=TOOLS, metavar="TOOL", help="some of %(choices)s")
    add("--peers", type=Path, metavar="JSON", help="take the tools that --only leaves out from an earlier run")
    add("--results", nargs="+", type=Path, metavar="JSON", help="report: the runs to join")
    add("--python", default="3.15", help="the projects' interpreter, as a version or a path (default: %(default)s)")
    add("--source", type=Path, default=common.ROOT, help="the taskgate tree to build a wheel from (default: this one)")
    add("--taskgate", type=Path, metavar="COMMAND", help="an installed taskgate to use in place of a wheel")
    add("--work", type=Path, default=common.DEFAULT_WORK, help="holds checkouts and edits (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="where the results go (default: in the work folder)")
    add("--verbose", action="store_true", help="print a row for each edit")
    add("--keep-state", action="store_true", help="apply: restore the last baseline's state instead of running it")
    add("--files", type=int, default=scale.FILES, help="scale: how many test files (default: %(default)s)")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        python = common.find_python(options.python)
        workspace = Workspace(options.work.resolve(), python, common.python_version(python))
        return MODES[options.mode](options, workspace)
    except (common.BenchmarkError, FileNotFoundError) as error:
        common.progress(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
