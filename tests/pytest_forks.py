"""Starts a toy project's pytest by forking a taskgate of `tests.forks`, since importing is most of a short run.

Only for the plain environment of `tests.environments`, and copies of it: those hold the very pytest that we have.
The run is still taskgate's child, in a session of its own. Any other Python, and a `fresh` taskgate's, really starts.
"""

import atexit
import gc
import importlib
import os
import runpy
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial

_LOADED_LATER = ("_pytest._argcomplete", "faulthandler", "pdb", "pygments.lexers.python", "unittest")


def prepare(end_with):
    """Call this before importing anything that the project's Python would lack. `end_with` runs a `main`, and exits."""
    from _pytest.config import default_plugins

    for name in ("pytest", *(f"_pytest.{plugin}" for plugin in default_plugins), *_LOADED_LATER):
        importlib.import_module(name)
    modules, finders = dict(sys.modules), list(sys.meta_path)

    class Popen(subprocess.Popen):
        def __init__(self, command, **options):
            is_pytest = isinstance(command, list) and command[1:3] == ["-m", "pytest"]
            if is_pytest and command[0].endswith("/environment/bin/python"):
                # It runs between fork and exec, with the streams, folder and session set, and never returns.
                options["preexec_fn"] = partial(become, command, options["env"])
            super().__init__(command, **options)

    def become(command, env):
        gc.freeze()  # nothing of taskgate's may be finalised here
        os.closerange(3, 1024)  # to our parent, that is a successful exec
        subprocess.Popen, _ = Popen.__base__, dict(sys.modules)
        sys.modules.clear()
        sys.modules.update(modules)
        sys.meta_path[:] = finders
        _start_as(command, env)
        end_with(partial(runpy.run_module, "pytest", run_name="__main__", alter_sys=True))

    subprocess.Popen = Popen


def _start_as(command, env):
    """What Python does before it runs `-m`."""
    atexit._clear()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir, sys.pycache_prefix = None, env.get("PYTHONPYCACHEPREFIX")
    sys.executable, sys.argv[:], sys.orig_argv[:] = command[0], command[2:], command
    standard = [entry for entry in sys.path if entry.startswith(sys.base_prefix) and "site-packages" not in entry]
    sys.path[:] = [*env["PYTHONPATH"].split(os.pathsep), *standard]
    sys.prefix = sys.exec_prefix = sysconfig._PREFIX = sysconfig._EXEC_PREFIX = command[0].removesuffix("/bin/python")
    site.venv(None)
    sysconfig._CONFIG_VARS = None
    sys.modules.pop("sitecustomize", None)
    site.execsitecustomize()
    sys.path.insert(0, os.getcwd())
    gc.set_threshold(700)
    gc.enable()
