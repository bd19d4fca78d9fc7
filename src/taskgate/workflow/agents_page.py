"""The instructions for coding agents, and their places: AGENTS.md and a skill."""

from pathlib import Path

from taskgate.core.files import read_text, write_atomic
from taskgate.errors import TaskgateError

FILE = "AGENTS.md"
_BEGIN, _END = "<!-- taskgate:begin -->", "<!-- taskgate:end -->"
# Claude Code reads only its own folder. The other agents share the first.
SKILLS = (".agents/skills/taskgate/SKILL.md", ".claude/skills/taskgate/SKILL.md")
_SKILL_HEAD = """\
---
name: taskgate
description: Use when a test fails and may have failed before your change, before you finish a change to code, and to \
work through a task on the repository's task board.
---
"""
PAGE = """\
## When a test fails

To learn whether a failure is old, run `taskgate check`. It compares your change with its base, in a separate checkout,
and tells new failures from pre-existing ones. Fix the new ones.

Never use `git stash`, `git checkout` or `git reset` to find out: they can lose work, and a stash leaves your commits
and new files in place. Do not call a failure pre-existing unless `taskgate check` does.

## Working on a task

Take one checklist item at a time. `ID` is the task's id; `taskgate list` shows them.

1. Start: `taskgate move ID --to in_progress`.
2. `taskgate next ID` prints one item. Do that item only: its test, then the code that makes the test pass.
3. `taskgate tick ID N` runs the tests and ticks item N. If it refuses, fix what it names and tick again, before
   you touch another item.
4. Repeat 2 and 3 until no item remains.
5. Finish: `taskgate move ID --to for_review`. Fix what it reports, warnings too, and move again.

- For a bug, first write a test that fails because of it.
- Create a file when you have something to put in it, and stay within the task's `owned_files`.
- Do not tick boxes by hand, delete, skip or weaken a failing test, or ease the task's settings or `taskgate.toml`.
- Use `--force` only when a person tells you to. It is recorded.
"""


def add_page(root: Path) -> bool:
    """Gives whether the file changed."""
    return _add(next((file for file in sorted(root.iterdir()) if file.name.lower() == FILE.lower()), root / FILE))


def add_skills(root: Path) -> bool:
    changed = [_add(root / name, _SKILL_HEAD) for name in SKILLS]
    return any(changed)


def _add(path: Path, head: str = "") -> bool:
    """Add the page, or bring it up to date, and keep every other byte."""
    before = read_text(path) if path.exists() else head
    newline = "\r\n" if "\r\n" in before else "\n"
    section = f"{_BEGIN}\n{PAGE}{_END}".replace("\n", newline)
    begin, end = before.find(_BEGIN), before.find(_END)
    if begin == end == -1:
        gap = "" if not before.strip("\ufeff") else newline * (2 - before.endswith("\n"))
        after = f"{before}{gap}{section}{newline}"
    elif 0 <= begin < end and before.count(_BEGIN) == 1:
        after = before[:begin] + section + before[end + len(_END) :]
    else:
        raise TaskgateError(f"{path.name} must hold `{_BEGIN}` and then `{_END}` once, or neither. Fix it by hand.")
    if after != before:
        write_atomic(path, after.encode())
    return after != before
