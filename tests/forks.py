"""Starts taskgate by forking a process that has already imported it, since importing is most of a short command.

Run as a program, this file is that process: it reads one request a line, and answers with the exit code.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

TIME_LIMIT = 300
STREAMS = ("stdin", "stdout", "stderr")
LIBRARIES = ("dotenv.parser", "filelock", "importlib.metadata", "psutil", "ulid", "wcmatch.glob")


def _locale(env):
    return {name: value for name, value in env.items() if name.startswith(("LC_", "LANG", "TZ"))}


_FIRST_LOCALE = _locale(os.environ)


def can_fork(env):
    """Python reads its own variables only when it starts, and the server takes one request at a time."""
    is_main = threading.current_thread() is threading.main_thread()
    is_plain = not any(name.startswith("PYTHON") for name in env) and _locale(env) == _FIRST_LOCALE
    return sys.platform == "linux" and is_main and is_plain


def run(arguments, cwd, stdin, env):
    server, folder = _server()
    for name, text in zip(STREAMS, (stdin, "", ""), strict=True):
        (folder / name).unlink(missing_ok=True)  # a daemon may still hold the last one
        (folder / name).write_text(text, "utf-8")
    print(json.dumps([arguments, str(cwd), env, str(folder)]), file=server.stdin, flush=True)
    code = int(server.stdout.readline())
    out, err = ((folder / name).read_text("utf-8", "replace") for name in STREAMS[1:])
    return subprocess.CompletedProcess(arguments, code, out, err)


@functools.cache
def _server():
    folder = tempfile.TemporaryDirectory()
    env = {**os.environ, "HOME": folder.name}  # a test knows its own processes by their HOME
    env["PYTHONHASHSEED"] = "0"  # as taskgate sets it for pytest
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    server = subprocess.Popen([sys.executable, "-P", __file__], cwd=folder.name, env=env, text=True, **pipes)
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    return server, Path(folder.name)


def _serve():
    runpy.run_path(str(Path(__file__).with_name("pytest_forks.py")))["prepare"](_end_with)
    import taskgate.cli

    ours = [module.name for module in pkgutil.walk_packages(taskgate.__path__, "taskgate.")]
    for name in (*LIBRARIES, *ours):
        if not name.startswith(("taskgate.inject.", "taskgate.__main__")):
            importlib.import_module(name)
    gc.freeze()
    while request := sys.stdin.readline():
        if child := os.fork():
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        else:
            _become(*json.loads(request))
            _end_with(taskgate.cli.main)


def _become(arguments, cwd, env, folder):
    signal.alarm(TIME_LIMIT)
    for number, name in enumerate(STREAMS):
        file = os.open(f"{folder}/{name}", os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY)
        os.dup2(file, number)
        os.close(file)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[1:] = arguments


def _end_with(main):
    """As Python ends, but without taking every module apart."""
    try:
        main()
    except SystemExit as stop:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(stop.code or 0)


if __name__ == "__main__":
    _serve()
