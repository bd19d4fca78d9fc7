"""The Markdown checklist reader that every board shares."""

import pytest

from taskgate.errors import TaskgateError
from taskgate.project.project import Project

TASK = """\
---
id: T1
status: planned
owned_files:
- "[ ] no item"
---
- [x] first
- [ ] second
  with more

  - [ ] a part of it
  ```
  - [ ] code in an item
  ```

````markdown
```
- [ ] code
```
````

<!--
- [ ] a comment
-->

Text.

    - [ ] indented code

* A phase
\t1. [ ] third `<!--`
- [link](https://example.com)
+ [X] fourth"""


@pytest.mark.parametrize("saved", [TASK, "\ufeff" + TASK.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_items_are_read_and_one_is_ticked(repo, saved):
    repo.write({"tasks/T1.md": saved.encode()})
    board = Project(repo.root).board
    task = board.find("T1")
    assert board.checklist(task) == [
        (1, "first", True),
        (2, "second\nwith more\n\n- [ ] a part of it\n```\n- [ ] code in an item\n```", False),
        (3, "third `<!--`", False),
        (4, "fourth", True),
    ]
    assert board.ticked(task, 3).after == saved.replace("[ ] third", "[x] third").encode()
    assert board.ticked(task, 4).after == saved.encode()
    for number in (0, 5):
        with pytest.raises(TaskgateError, match="items are 1 to 4"):
            board.ticked(task, number)
