"""Which Go packages are built with coverage. No go is started."""

from types import SimpleNamespace

from taskgate.runners.go import measured
from taskgate.runners.go.packages import GoPackage
from taskgate.runners.go.traces import GoGraph


class Store(dict):
    put = dict.__setitem__


def test_coverage_stays_on_only_where_that_spares_a_build(monkeypatch):
    monkeypatch.setattr(measured, "files_with", lambda *_: [])
    imports = {"tax": [], "cart": ["tax"], "page": []}
    packages = [GoPackage(n, n, {"Imports": i, "TestGoFiles": ["a_test.go"]}) for n, i in imports.items()]
    session = SimpleNamespace(store=Store(), fresh=False, repo=SimpleNamespace(root="shop"))
    graph = GoGraph(SimpleNamespace(session=session, files={}, in_place=True, tree=SimpleNamespace(id="")), packages)

    def after(path, *tested):
        return measured.choose_measured(graph, "", [path], [graph.local[name] for name in tested])

    assert after("tax/a.go", "tax", "cart") == ["tax"]
    assert after("cart/a_test.go", "cart") == ["tax"]
    assert after("page/a.go", "page", "cart") == ["page", "tax"]
    assert after("cart/a.go", "cart") == ["cart"]
