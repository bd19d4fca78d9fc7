"""`taskgate fix` on a Go module, through the command line."""

import shutil

import pytest

from tests.repair.support import GO_MOD, go

TASK = '---\nid: T1\ntitle: Store\nstatus: in_progress\ndeliverables: ["store/memory.go:MemStore"]\n---\n'
FOUR_PACKAGES = {
    "model/model.go": """
        package model

        type Task struct{ ID int }

        type Page struct{ Tasks []Task }
        """,
    "store/memory.go": "package store\n",
    "store/store.go": """
        package store

        import (
            "errors"
            "os"
            "sync"
        )

        var ErrBadID = errors.New("bad id")

        // MemStore keeps tasks in memory.
        type MemStore struct {
            mu    sync.Mutex
            tasks []Task
        }

        func NewMemStore() *MemStore { return &MemStore{} }

        func (s *MemStore) Add(t Task) (int, error) {
            if t.ID < 0 {
                return 0, ErrBadID
            }
            s.mu.Lock()
            defer s.mu.Unlock()
            s.tasks = append(s.tasks, t)
            return len(s.tasks), nil
        }

        func (s *MemStore) List() ([]Task, error) {
            s.mu.Lock()
            defer s.mu.Unlock()
            return slices.Clone(s.tasks), nil
        }
        """,
    "service/service.go": """
        package service

        import (
            "example.com/m/model"
            "example.com/m/store"
        )

        type Service struct{ Store *store.MemStore }

        func (s Service) Create(t model.Task) (model.Task, error) {
            err, _ := s.Store.Add(t)
            if err != nil {
                return model.Task{}, err
            }
            return t, nil
        }

        func (s Service) First(n int) (model.Page, error) {
            return page(s.Store.List(), n), nil
        }

        func page(tasks []model.Task, n int) model.Page { return model.Page{Tasks: tasks[:n]} }
        """,
    # The import that Task needs goes above the arity fault.
    "api/api.go": """
        package api

        import "example.com/m/service"

        func Post(svc service.Service, id int) error {
            t := Task{ID: id}
            err := svc.Create(t)
            return err
        }
        """,
    "api/api_test.go": """
        package api

        import (
            "testing"

            "example.com/m/service"
            "example.com/m/store"
        )

        func TestPost(t *testing.T) {
            svc := service.Service{Store: store.NewMemStore()}
            done := make(chan error)
            go func() { done <- Post(svc, 1) }()
            if Post(svc, 2) != nil || <-done != nil || Post(svc, -1) != store.ErrBadID {
                t.Fatal("wrong errors")
            }
            if page, err := svc.First(2); err != nil || len(page.Tasks) != 2 {
                t.Fatal(page, err)
            }
        }
        """,
}


@pytest.fixture
def project(with_go, repo):
    repo.commit({"go.mod": GO_MOD, "tasks/T1.md": TASK})
    repo.git("checkout", "-qb", "work")
    return repo


def sources(repo):
    return {path: path.read_bytes() for path in repo.root.rglob("*.go")}


def test_four_packages_with_every_fault_go_from_red_to_green(project):
    project.write({path: go(source) for path, source in FOUR_PACKAGES.items()})
    assert project.call("go", "vet", "./...").code != 0
    assert "hint: `taskgate fix T1`" in project.run("check", "T1").out

    fix = project.run("fix", "T1", "--json").json

    assert fix["files"] == ["api/api.go", "service/service.go", "store/memory.go", "store/store.go"]
    repairs = {"qualify", "missing-import", "unused-import", "arity", "swapped-results", "hoist", "move-type"}
    assert {step["repair"] for step in fix["repairs"]} == repairs
    assert "\tt := model.Task{ID: id}\n\t_, err := svc.Create(t)\n" in project.read("api/api.go")
    assert "\t\treturn model.Page{}, err\n\t}\n\treturn page(list, n), nil\n" in project.read("service/service.go")
    assert project.read("store/store.go").count("MemStore") == 0
    assert project.call("gofmt", "-l", ".").text == ""
    # The race detector has the standard library compiled afresh.
    for command in (["vet"], ["test", "-race", "-vet=off"] if shutil.which("gcc") else ["test"]):
        ran = project.call("go", *command, "./...", env={"CGO_ENABLED": "1", "CC": "gcc"} if command[1:] else {})
        assert ran.code == 0, ran
    after = project.run("check", "T1").out
    assert "no_new_failures" in after and "hint" not in after
    assert project.run("fix", "T1", "--json").json["outcome"] == "nothing_to_repair"


def test_nothing_changes_while_an_error_remains(project):
    project.write({"p.go": "package p\n\nvar _ = io.EOF\nvar _ = rand.Read\n"})
    before = sources(project)
    said = project.run("fix", code=1).out
    assert "could come from crypto/rand and math/rand" in said
    assert "undefined: rand" in said and "still does not build. No file was changed" in said
    assert sources(project) == before


def test_a_file_that_the_change_did_not_touch_is_left(project):
    project.rebase_on({"old.go": "package p\n\nvar _ = io.EOF\n"})
    project.write({"new.go": "package p\n"})
    fix = project.run("fix", "--json", code=1).json
    assert [step["text"] for step in fix["refusals"]] == [
        "old.go is not a file that the change touched or the task promised"
    ]


@pytest.mark.parametrize("comparison", ["==", "!="], ids=["a pass is lost", "a pass is gained"])
def test_a_move_that_changes_any_result_is_not_kept(project, comparison):
    test = """
        package store

        import (
            "os"
            "testing"
        )

        func TestLayout(t *testing.T) {
            if source, _ := os.ReadFile("memory.go"); !(string(source) @ "package store\\n") {
                t.Skip("moved")
            }
        }
        """
    files = {"store/memory.go": "package store\n", "store/store.go": "package store\n\ntype MemStore struct{}\n"}
    project.write({**files, "store/store_test.go": test.replace("@", comparison)})
    before = sources(project)
    fix = project.run("fix", "T1", "--json", code=1).json
    assert fix["worse_nodeids"] == ["store/store_test.go::TestLayout"]
    assert sources(project) == before


def test_without_the_extra_it_says_what_to_install(project, tmp_path):
    (tmp_path / "tree_sitter_go.py").write_text("raise ModuleNotFoundError(name='tree_sitter_go')")
    project.write({"p.go": "package p\n"})
    assert "`go` extra" in project.run("fix", code=2, env={"PYTHONPATH": str(tmp_path)}).err


def test_without_go_it_says_so(project, tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    project.write({"p.go": "package p\n"})
    assert "go is not on PATH" in project.run("fix", code=2, env={"PATH": str(tmp_path)}).err
