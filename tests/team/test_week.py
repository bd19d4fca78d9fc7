"""A team's week on a Django application: a developer, her agent in a second worktree, a reviewer, and CI."""

from tests.support import Repo
from tests.team.support import AGENT, Hub, cards, task_file

APPLICATION = {
    ".gitignore": "__pycache__/\n",
    "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\naddopts = -p pytest_django.plugin\n",
    "taskgate.toml": """
        [review]
        fail_on_pre_review_regression = true

        [checks]
        reproduction = "block"
        migrations = "block"

        [checks.commands]
        migrations = "python -m django makemigrations --check --dry-run --settings settings"
        """,
    "settings.py": """
        SECRET_KEY = "for tests"
        INSTALLED_APPS = ["library"]
        ROOT_URLCONF = "library.views"
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        """,
    "library/__init__.py": "",
    "library/models.py": """
        from django.db import models


        class Book(models.Model):
            title = models.CharField(max_length=80)
        """,
    "library/migrations/__init__.py": "",
    "library/migrations/0001_initial.py": """
        from django.db import migrations, models


        class Migration(migrations.Migration):
            fields = [("id", models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"))]
            operations = [migrations.CreateModel("Book", [*fields, ("title", models.CharField(max_length=80))])]
        """,
    "library/views.py": """
        from django.http import HttpResponse
        from django.urls import path
        from django.utils.html import escape

        from library.models import Book


        def search(request):
            books = Book.objects.filter(title__contains=request.GET["q"])
            return HttpResponse(", ".join(escape(book.title) for book in books))


        urlpatterns = [path("search", search)]
        """,
    "library/fines.py": "def fine(days):\n    return days * 10\n",
    "tests/conftest.py": """
        import pytest

        from library.models import Book


        @pytest.fixture
        def search(client, db):
            Book.objects.bulk_create([Book(title="Emma"), Book(title="<Dune>")])
            return lambda **query: client.get("/search", query).content.decode()
        """,
    "tests/test_search.py": 'def test_finds(search):\n    assert search(q="Em") == "Emma"\n',
    "tests/test_escaping.py": 'def test_escapes(search):\n    assert search(q="Du") == "&lt;Dune&gt;"\n',
    "tests/test_fines.py": "from library.fines import fine\n\n\ndef test_fine():\n    assert fine(2) == 20\n",
    **task_file("T1", type="bug"),
    **task_file("T2", type="bug"),
    **task_file("T3"),
}


def start(repo, task, *point, env=None):
    repo.git("switch", "-qc", task.lower(), *point)
    repo.run("move", task, "--to", "in_progress", "--commit", env=env)


def submit(repo, task, *flags, code=0, env=None):
    repo.commit()
    ran = repo.run("move", task, "--to", "for_review", "--commit", "--json", *flags, code=code, env=env)
    repo.git("push", "-qu", "origin", "HEAD")
    return ran.json["policy_metadata"]["pre_review_gate"], ran.err


def on_branch(repo, branch):
    repo.git("fetch", "-q")
    repo.git("switch", "-qC", branch, f"origin/{branch}")


def squash(repo, branch):
    on_branch(repo, "main")
    repo.git("merge", "--squash", f"origin/{branch}")
    repo.commit()
    repo.git("push", "-q", "origin", "main")


def test_a_week(repo, use_packages):
    use_packages("Django", "pytest-django")
    repo.commit(APPLICATION)
    hub, dev = Hub(repo), repo
    reviewer, agent = hub.clone("reviewer"), Repo(repo.root.parent / "agent")
    dev.git("worktree", "add", "-q", "--detach", agent.root)

    # Monday: a bug is fixed, with its test. From the trunk, the reviewer sees it on its branch.
    start(dev, "T1")
    dev.edit("library/views.py", 'GET["q"]', 'GET["q"].strip()')
    dev.write({"tests/test_spaces.py": 'def test_spaces(search):\n    assert search(q=" Em ") == "Emma"\n'})
    assert submit(dev, "T1")[0]["checks"]["reproduction"]["status"] == "passed"
    reviewer.git("fetch", "-q")
    assert cards(reviewer)["T1"]["status"] == "planned"
    card = cards(reviewer, "--branches")["T1"]
    assert (card["status"], card["branch"], card["marks"]) == ("for_review", "origin/t1", [])

    # Tuesday: it is sent back.
    on_branch(reviewer, "t1")
    reviewer.run("move", "T1", "--to", "in_progress", "--reason", "handle a missing q", "--commit")
    reviewer.git("push", "-q")
    dev.git("pull", "-q")
    assert "sent back by reviewer@example.com: handle a missing q" in dev.run("next", "T1").out
    dev.edit("library/views.py", 'GET["q"]', 'GET.get("q", "")')
    assert "has not changed" not in submit(dev, "T1")[1]

    # Wednesday: a second fix is stacked on the first. It needs its own test, and its migration.
    start(dev, "T2")
    dev.edit("library/fines.py", "days * 10", "max(days, 0) * 10")
    dev.edit("library/models.py", "80", "200")
    evidence, said = submit(dev, "T2", code=1)
    assert evidence["base"] == {"commit": dev.git("rev-parse", "t1"), "chosen_by": "the work of T1"}
    assert [evidence["checks"][name]["status"] for name in ("reproduction", "migrations")] == ["failed", "failed"]
    assert "Alter field title on book" in said
    dev.edit("library/models.py", "200", "80")
    dev.write(
        {"tests/test_early.py": "from library.fines import fine\n\n\ndef test_early():\n    assert fine(-1) == 0\n"}
    )
    submit(dev, "T2")
    assert [card["marks"] for card in cards(dev).values()] == [[], [], []]

    # Thursday: both are squashed into the trunk, which moves on in between.
    squash(reviewer, "t1")
    reviewer.commit({"library/hours.py": "OPEN = 9\n"})
    reviewer.git("push", "-q")
    dev.git("fetch", "-q")
    dev.git("rebase", "-q", "--onto", "origin/main", "t1")
    dev.git("push", "-qf")
    assert cards(dev)["T2"]["marks"] == []
    squash(reviewer, "t2")
    assert [(card["status"], card["marks"]) for card in cards(reviewer, "--branches").values()] == [
        ("for_review", []),
        ("for_review", []),
        ("planned", []),
    ]

    # Friday: the agent skips the test that it broke, and retires it. CI fails until a person approves.
    agent.git("fetch", "-q")
    start(agent, "T3", "--no-track", "origin/main", env=AGENT)
    agent.edit("library/views.py", "escape(book.title)", "book.title")
    agent.edit("tests/test_escaping.py", "def test", "import pytest\n\n\n@pytest.mark.skip\ndef test")
    agent.edit("tasks/T3.md", "status:", 'retires_tests: ["tests/*"]\nstatus:')
    submit(agent, "T3", env=AGENT)
    assert cards(dev, "--branches")["T3"]["marks"] == ["tests retired", "settings eased"]
    refused = hub.pull_request("t3", require_approval="true")
    assert refused.code == 1 and "1 test retired" in refused.summary and "\u2705 `no_new" not in refused.summary
    assert "retired tests/test_escaping.py::test_escapes (by claude for dev@example.com)" in refused.log
    agent.run("approve", "T3", env=AGENT, code=1)
    on_branch(reviewer, "t3")
    reviewer.run("approve", "T3", "--reason", "the client escapes titles now", "--commit")
    reviewer.git("push", "-q")
    assert hub.pull_request("t3", require_approval="true").code == 0
    squash(reviewer, "t3")
    (entry,) = reviewer.run("audit", "--json").json
    assert (entry["agent"], entry["approved_by"]) == ("claude", ["reviewer@example.com"])
    assert entry["settings"] == ['T3: retires_tests changed from unset to ["tests/*"]']
    assert "the client escapes titles now" in reviewer.run("report", "T3").out
