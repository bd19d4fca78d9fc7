"""Blocking blocks; and files that change during a run, hangs and stray processes still end in a true verdict."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from taskgate.core.process import without_noise
from taskgate.project.sides import Progress
from taskgate.runners import watchdog
from tests.support import BLOCK, RATE, SHOP, TOTAL, Repo, failures

JUNIT = 'test_command = "python -m pytest --junitxml={output_file}"\n'
IMPATIENT = "from taskgate.runners import watchdog; watchdog._LEAST_SECONDS = 1; import taskgate.__main__"


def test_block_refuses_tests_that_cannot_run_and_not_a_change_with_no_tests(shop):
    shop.write({"shop/unused.py": ""})
    assert shop.check("--block")["outcome"] == "no_coverage"
    shop.rebase_on({"conftest.py": "import os\nos.environ['NOT_SET']\n", "taskgate.toml": BLOCK})
    shop.break_total()
    assert shop.check()["outcome"] == "run_failed"
    shop.run("check", "--block", code=1)
    shop.run("init", "--block")
    shop.run("move", "T1", "--to", "for_review", code=1)


@pytest.mark.parametrize("config", ["", JUNIT])
def test_logging_the_gate_to_a_file_changes_no_verdict(shop, config):
    shop.rebase_on({"taskgate.toml": BLOCK + config})
    shop.break_total()
    with open(shop.root / "gate.txt", "w") as log:
        command = [sys.executable, "-m", "taskgate", "move", "T1", "--to", "for_review"]
        assert subprocess.run(command, cwd=shop.root, stdout=log, stderr=log).returncode == 1
    assert TOTAL in shop.read("gate.txt")


def saving(path, root):
    """A conftest that acts as an editor would: it writes in the working tree once, unseen by the tracer."""
    write = f"libc.close(libc.creat({str(root / path).encode()!r}, 0o644))"
    return f"import ctypes, os\nlibc = ctypes.CDLL(None)\nos.environ.get('SAVE') and {write}\n"


@pytest.mark.parametrize(
    ("config", "path", "outcome"),
    [("", "notes.txt", "new_failures"), ("", "rules/b.json", "run_failed"), (JUNIT, "rules/b.json", "new_failures")],
)
def test_a_file_saved_during_a_run_is_never_taken_for_output(shop, config, path, outcome):
    files = {"rules/a.json": "", "shop/__init__.py": "import glob\nglob.glob('rules/*')\n"}
    shop.rebase_on({**files, "conftest.py": saving(path, shop.root), "taskgate.toml": f"[review]\n{config}"})
    shop.break_total()
    assert shop.check(env={"SAVE": "1"})["outcome"] == outcome
    assert path in shop.run("scope", "--json").json["changed_files"]


def test_what_a_command_writes_is_learnt_in_a_checkout_once(shop):
    write = "import os, time\nos.makedirs('out', exist_ok=True)\nopen(f'out/{time.time()}', 'w').close()\n"
    shop.rebase_on({"conftest.py": write, "taskgate.toml": f"[review]\n{JUNIT}"})
    shop.touch_total()
    assert ["in a checkout" in shop.run("check", "--full", "--block").err for _ in range(2)] == [True, False]
    assert shop.run("scope", "--json").json["changed_files"] == ["shop/cart.py"]


def test_a_test_far_past_its_recorded_time_is_hung_and_the_others_still_run(shop):
    shop.run("baseline")
    shop.edit("shop/cart.py", "return sum(prices)", "__import__('time').sleep(600)")
    shop.edit("shop/tax.py", "20", "21")
    ran = shop.call(sys.executable, "-c", IMPATIENT, "check", "--json")
    assert failures(ran.json) == {TOTAL: "broken", RATE: "broken"}


def test_the_watchdog_names_the_oldest_test_and_spares_one_with_no_record(monkeypatch):
    named, progress = [], Progress()
    progress.running = named.append
    dog = watchdog.Watchdog(SimpleNamespace(progress=progress), {"quick": 0.1, "slow": 5}.get)
    hung = []
    for now, tests in [(0, ["new"]), (1, ["quick", "slow", "new"]), (30, ["quick", "slow"]), (32, ["quick", "slow"])]:
        monkeypatch.setattr(watchdog, "monotonic", lambda now=now: now)
        hung.append(dog.see(tests))
    assert (named, hung, list(dog.hung)) == (["new", "new", "quick", "quick"], [False, False, False, True], ["quick"])


@pytest.mark.parametrize(
    "body",
    [
        "assert list(futures.ProcessPoolExecutor(1).map(cart.total, [[1]])) == [1]",
        "pid = os.fork(); pid or os._exit(1 // (2 - cart.total([1])) - 1); assert not os.waitpid(pid, 0)[1]",
    ],
)
def test_a_failing_test_with_child_processes_is_named(shop, body):
    test = f"import os\nfrom concurrent import futures\nfrom shop import cart\ndef test_total():\n    {body}\n"
    shop.rebase_on({"tests/test_cart.py": test})
    shop.break_total()
    assert failures(shop.check()) == {TOTAL: "broken"}


def test_a_pull_in_a_sha256_repository(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q", "--object-format=sha256", "project")
    repo = Repo(tmp_path / "project")
    repo.commit({**SHOP, "tasks/T1.md": SHOP["tasks/T1.md"].replace("in_progress", "planned")})
    repo.run("move", "T1", "--to", "in_progress")
    repo.git("commit", "-q", "--allow-empty", "-m", "theirs", "--author=Other <other@example.com>")
    repo.break_total()
    assert failures(repo.check("T1")) == {TOTAL: "broken"}


def test_output_with_long_runs_of_white_space_is_tidied():
    assert without_noise("a\n" + " " * 10**6 + "\n" * 10**6 + "  at x (node:fs)\nb") == "a\nb"
