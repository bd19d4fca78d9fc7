"""A Django application on a real PostgreSQL server, with a test database that is kept between runs."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.support import Repo, failures, require

FIND = "test_shop.py::test_find"
APPLICATION = {
    ".gitignore": "__pycache__/\n",
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p pytest_django.plugin --ds=settings --reuse-db\n",
    "settings.py": """
        import os
        SECRET_KEY, INSTALLED_APPS, DEFAULT_AUTO_FIELD = "x", ["shop"], "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["SHOP_DATABASE"]}}
        """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models
        class Tag(models.Model):
            name = models.CharField(max_length=9, default="")
        def add(text): return Tag.objects.create(name=text)
        def find(text): return Tag.objects.filter(name=text).count()
        """,
    "test_shop.py": """
        from shop.models import *
        def test_add(db): assert add('a').pk
        def test_find(db): assert find('a') == 0
        """,
}


@pytest.fixture(scope="module")
def postgres():
    """The folder of a private server's socket."""
    places = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    programs = Path(require(shutil.which("initdb", path=os.pathsep.join(places)), "PostgreSQL")).parent
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--auth=trust", "--username=dev", "--no-sync")
        call("pg_ctl", "start", "--wait", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        yield folder
        call("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(autouse=True)
def with_django(sealed, use_packages):
    use_packages("django", "pytest-django", "psycopg", "psycopg-binary")


def migrate(repo):
    command = (sys.executable, "-m", "django", "makemigrations", "shop", "--settings=settings")
    assert repo.call(*command, stdin="y\n").code == 0


@pytest.fixture
def application(repo, postgres, monkeypatch, tmp_path):
    for name, value in {"PGHOST": postgres, "PGUSER": "dev", "SHOP_DATABASE": tmp_path.name}.items():
        monkeypatch.setenv(name, value)
    repo.write(APPLICATION)
    migrate(repo)
    repo.commit()
    repo.git("checkout", "-qb", "work")
    return repo


@pytest.mark.parametrize("start", ["warm", "fresh clone", "command"])
def test_a_column_rename_with_a_forgotten_query_is_refused(application, tmp_path, start):
    if start == "warm":
        application.run("baseline")
    if start == "command":
        application.rebase_on({"taskgate.toml": '[review]\ntest_command = "pytest --junitxml={output_file}"\n'})
    application.edit("shop/models.py", "    name = ", "    label = ")
    application.edit("shop/models.py", "create(name=", "create(label=")
    migrate(application)
    if start == "fresh clone":
        application.commit()
        application.git("clone", "-q", ".", tmp_path / "clone")
        application = Repo(tmp_path / "clone")
    assert failures(application.check("--block", code=1)) == {FIND: "broken"}
    with psycopg.connect(dbname="postgres") as server:
        names = [name for (name,) in server.execute("select datname from pg_database") if tmp_path.name in name]
    assert names == [f"test_{tmp_path.name}"]


@pytest.mark.parametrize("is_own", [True, False])
def test_an_old_failure_is_excused_only_on_a_database_of_the_bases_own(application, is_own):
    direct = "" if is_own else "__import__('psycopg').connect(dbname='postgres').close(); "
    application.edit("test_shop.py", "assert find('a') == 0", f"{direct}assert find('a') == 1")
    application.rebase_on({})
    application.edit("shop/models.py", "=text)", "=str(text))")
    assert application.check()["outcome"] == ("no_new_failures" if is_own else "unverified_baseline")
