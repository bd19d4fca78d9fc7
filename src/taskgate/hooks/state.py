"""What `hooks status` and `doctor` say of one hook."""

from typing import NamedTuple


class HookState(NamedTuple):
    hook: str
    installed: bool
    detail: str
    problem: str = ""  # it is in the settings, but does harm or may not run
    fix: str = ""
