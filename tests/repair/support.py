"""A Go module in a plain folder, and the chain run on it."""

import os
import textwrap
from importlib.util import find_spec

from taskgate.core import process
from taskgate.repair.chain import run_chain
from taskgate.repair.workspace import Workspace
from tests.support import Repo, require
from tests.toolchains import use_go

GO_MOD = "module example.com/m\n\ngo 1.22\n"
# Declarations that the cases share, in a file beside theirs.
HELPERS = """
    package p

    type Item struct{ N int }
    type Svc struct{ N int }

    func (s *Svc) List() ([]Item, error)       { return nil, nil }
    func (s *Svc) Create(Item) (*Item, error)  { return nil, nil }
    func (s *Svc) Delete(int) error            { return nil }
    func (s *Svc) Count() (n int, err error)   { return }
    func (s *Svc) Both() (int, string, error)  { return 0, "", nil }
    func (s *Svc) Errors() (error, error)      { return nil, nil }
    func (s *Svc) Lookup() (Item, bool)        { return Item{}, false }
    func (s *Svc) Next() int                   { s.N++; return s.N }
    func (s *Svc) Lock()                       {}
    func (s *Svc) Unlock()                     {}
    func page(items []Item, n int) []Item      { return items[:n] }
    func size(items []Item) int                { return len(items) }
    func add(a, b int) int                     { return a + b }
    """
LIBRARY = {
    "model/model.go": """
        package model

        type Task struct{ ID int }
        type Status int
        type Name string
        type Reader interface{ Read() }
        type Alias = Task
        type Pair [2]int
        type Page[T any] struct{ Items []T }
        type Twice int

        var Total int

        const Limit = 10
        """,
    "other/other.go": "package other\n\ntype Twice int\n",
    "other/internal/secret/secret.go": "package secret\n\ntype Secret int\n",
    "driver/driver.go": "package driver\n\nfunc init() {}\n",
}


def use_go_repairs(monkeypatch):
    use_go(monkeypatch)
    require(find_spec("tree_sitter_go"), "taskgate[go]")


def go(source):
    """Go as gofmt indents it, from a literal indented with spaces."""
    return textwrap.dedent(source).lstrip("\n").replace("    ", "\t")


def package(source):
    return "package p\n\n" + go(source).rstrip() + "\n"


class GoModule(Repo):
    def __init__(self, root, files, promised=(), untouched=()):
        from taskgate.repair.go import go_chain

        super().__init__(root)
        self.write({"go.mod": GO_MOD, **files})
        self.workspace = Workspace(root, {*files, *(path for path, _ in promised)} - set(untouched))
        self.chain = go_chain(self.workspace, self._run, promised)

    def _run(self, command, folder, stdout):
        with process.started(command, folder, os.environ, self.root / ".running", stdout) as running:
            return running.wait(300, lambda: None)

    def repair(self):
        return run_chain(self.chain, self.workspace)
