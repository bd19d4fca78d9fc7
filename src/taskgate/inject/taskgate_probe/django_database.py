"""Test databases of this checkout's own, so that it never meets the schema that another checkout has migrated."""

from __future__ import annotations

import atexit
import os
import sys
import zlib

from .on_import import on_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

is_private = False  # Django's connections now lead to those


def install(root: str, may_keep: bool, on_failure: Callable[[], None]) -> None:
    """`may_keep`: the checkout is one of the user's worktrees, so `--reuse-db` still holds there."""

    def patch(utils: Any) -> None:
        set_up, tear_down = utils.setup_databases, utils.teardown_databases
        undropped: list[Any] = []

        def setup_databases(*arguments: Any, **options: Any) -> Any:
            global is_private
            _rename(root, may_keep)
            is_private = True
            try:
                made = set_up(*arguments, **(options if may_keep else {**options, "keepdb": False}))
            except BaseException as error:
                if isinstance(error, SystemExit) or type(error).__name__ == "OperationalError":
                    on_failure()  # as when the user may not create databases
                raise
            if not may_keep:
                base = sys.modules["django.db.backends.base.base"].BaseDatabaseWrapper
                undropped.append(made)
                atexit.register(drop, made, base, base.ensure_connection, os.getpid())
            return made

        def teardown_databases(made: Any, *arguments: Any, **options: Any) -> None:
            undropped[:] = [other for other in undropped if other is not made]
            tear_down(made, *arguments, **(options if may_keep else {**options, "keepdb": False}))

        def drop(made: Any, base: Any, ensure_connection: Any, owner: int) -> None:
            if os.getpid() == owner and any(other is made for other in undropped):
                base.ensure_connection = ensure_connection  # pytest-django bars the database outside tests
                teardown_databases(made, verbosity=0)

        utils.setup_databases, utils.teardown_databases = setup_databases, teardown_databases

    on_import("django.test.utils", patch)


def _rename(root: str, may_keep: bool) -> None:
    connections = sys.modules["django.db"].connections
    for connection in (connections[alias] for alias in connections):
        test = connection.settings_dict.get("TEST", {})
        if test.get("MIRROR") or not hasattr(connection.creation, "_get_test_db_name"):
            continue
        name = str(connection.creation._get_test_db_name())
        tag = f"taskgate_{zlib.crc32(os.fsencode(root + name)):08x}"
        if connection.vendor != "sqlite":
            test["NAME"] = f"{name[:40]}_{tag}"  # PostgreSQL cuts names at 63 bytes
        elif not (may_keep or connection.creation.is_in_memory_db(name)):
            test["NAME"] = os.path.join(root, f"{tag}.sqlite3")
