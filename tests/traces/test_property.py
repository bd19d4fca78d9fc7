"""On generated projects and edits, the selected run's verdict is the full run's."""

import os
import re
from random import Random

import pytest

from tests.traces.generated import MODULES, edited, make_library, make_tests
from tests.traces.pythons import environment

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "3")))


@pytest.mark.parametrize("seed", SEEDS)
def test_selection_misses_nothing(repo, seed, monkeypatch):
    random, prefix = Random(seed), environment(("3.15", "3.15", "3.9")[seed % 3])
    monkeypatch.setenv("VIRTUAL_ENV", prefix)
    library, made = make_library(random)
    repo.write({**library, ".gitignore": "__pycache__/\n"})
    repo.commit(make_tests(random, repo.root, made))
    if seed % 3:
        repo.run("baseline")
    for _ in range(6):  # edits pile up, so that each gate starts from what earlier ones stored
        for module in random.sample(range(MODULES), random.choice([1, 1, 2])):
            repo.write({f"lib/m{module}.py": edited(random, repo.read(f"lib/m{module}.py")).encode()})
        evidence = repo.check("--quick")
        options = ["-q", "--tb=no", "-p", "no:cacheprovider", "--assert=plain"]
        full = repo.call(f"{prefix}/bin/python", "-B", "-m", "pytest", *options)
        assert full.code in (0, 1), full
        assert set(evidence["new_failure_nodeids"]) == set(re.findall(r"(?m)^FAILED (\S+)", full.out)), repo.git("diff")
        if random.random() < 0.3:
            repo.git("checkout", "lib")
    repo.write({"lib/unused.py": "def nothing():\n    return 0\n"})
    assert repo.check("--quick")["tests_reused"]
