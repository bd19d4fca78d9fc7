"""A Kiro board: numbered, nested boxes in `.kiro/specs/NAME/tasks.md`."""

from taskgate.boards.model import DONE, IN_PROGRESS, PLANNED
from taskgate.boards.specs.board import SpecBoard


class KiroBoard(SpecBoard):
    kind = "kiro"
    marker = folder = ".kiro/specs"
    marks = ((PLANNED, " "), (IN_PROGRESS, "-"), (DONE, "x"))
