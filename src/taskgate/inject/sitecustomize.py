"""Runs first in every Python that a test run starts, because its folder leads PYTHONPATH."""

import importlib
import os
import sys

if os.environ.get("TASKGATE_REDIRECT") and os.path.exists(os.environ["TASKGATE_REDIRECT"]):
    importlib.import_module("taskgate_probe.redirect").install(os.environ["TASKGATE_REDIRECT"])
if "taskgate_probe.plugin" in getattr(sys, "orig_argv", ()):
    importlib.import_module("taskgate_probe.head_start").install()

# The environment may have a sitecustomize of its own, which this one hides.
_entries, _this = sys.path[:], sys.modules.pop(__name__)
sys.path[:] = [entry for entry in _entries if not os.path.isdir(os.path.join(entry, "taskgate_probe"))]
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.path[:0] = [entry for entry in _entries if entry not in sys.path]
    sys.modules.setdefault(__name__, _this)
