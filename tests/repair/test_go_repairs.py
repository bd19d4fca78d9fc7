"""The five repairs, with the real compiler."""

import random

import pytest

from taskgate.repair.model import Proposal, apply_edits
from tests.repair.cases import CASES, function
from tests.repair.support import HELPERS, LIBRARY, go, package

EVERY_CASE = [(repair, name) for repair, cases in CASES.items() for name in cases]
HOLLOW = "package p\n"
PROMISE = [("p/memory.go", "MemStore")]
STORE = go("""
    package p

    import (
        "errors"
        "io"
        gosync "sync"
    )

    var ErrGone = errors.New("gone")

    // MemStore keeps things in memory.
    type MemStore struct {
        mu gosync.Mutex
    } // trailing

    // NewMemStore returns it behind an interface.
    func NewMemStore() io.Closer { return &MemStore{} }

    func NewOther(gosync struct{ N int }) int { return gosync.N }

    func (m *MemStore) Close() error { return ErrGone }
    """)
STORE_AFTER = go("""
    package p

    import (
        "errors"
    )

    var ErrGone = errors.New("gone")

    func NewOther(gosync struct{ N int }) int { return gosync.N }
    """)
MEMORY_AFTER = go("""
    package p

    import (
        "io"
        gosync "sync"
    )

    // MemStore keeps things in memory.
    type MemStore struct {
        mu gosync.Mutex
    } // trailing

    // NewMemStore returns it behind an interface.
    func NewMemStore() io.Closer { return &MemStore{} }

    func (m *MemStore) Close() error { return ErrGone }
    """)


def packages(sources):
    """Each source in a package of its own."""
    files = dict(LIBRARY)
    for number, source in enumerate(sources):
        files |= {f"p{number}/f.go": source.encode(), f"p{number}/helpers.go": HELPERS}
    return files


def proposals(repair, build):
    return [found for found in repair.find(build) if isinstance(found, Proposal)]


@pytest.mark.parametrize(("repair", "name"), EVERY_CASE)
def test_repairs_its_fault_and_leaves_none_for_another(module, repair, name):
    broken, fixed = CASES[repair][name]
    folder = module(packages([broken]))
    result = folder.repair()
    assert (result.errors, result.refused) == ((), [])
    assert folder.read("p0/f.go") == fixed
    # Had a repair produced what another exists to fix, that one would have fired after it.
    assert {step.repair for step in result.applied} == {repair}


def test_every_repair_has_cases(module):
    chain = module({}).chain
    assert {repair.name for repair in (*chain.line_keeping, *chain.line_shifting)} == {*CASES, "move-type"}


def test_phase_one_keeps_the_line_count_wherever_its_fault_stands(module):
    chance = random.Random(8)

    def disturbed(source):
        """The same code among blank lines and comments, with its calls spread out, perhaps with CRLF."""
        lines = [chance.choice(["", "\n", "// é\n", "/*\n*/\n"]) + line for line in source.splitlines()]
        spread = "\n".join(lines).replace(" s.", chance.choice([" s.", " s.\n"])) + "\n"
        return spread.replace("\n", chance.choice(["\n", "\r\n"]))

    line_keeping = module({}).chain.line_keeping
    faults = [(repair, disturbed(broken)) for repair in line_keeping for broken, _ in CASES[repair.name].values()]
    folder = module(packages(source for _, source in faults))
    build = folder.chain.compile()
    fired = {(repair, found.path): found for repair in line_keeping for found in proposals(repair, build)}
    assert set(fired) == {(repair, f"p{number}/f.go") for number, (repair, _) in enumerate(faults)}
    for proposal in fired.values():
        before = folder.workspace.read(proposal.path)
        after = apply_edits(before, proposal.edits)
        assert after != before
        assert after.count(b"\n") == before.count(b"\n")


def test_code_that_compiles_is_never_touched(module):
    look_alikes = [
        function("err, _ := s.Create(Item{})\nif err != nil {\n\treturn nil\n}\nreturn nil"),
        function("println(pair(s.Count()))\nreturn nil") + "\nfunc pair(int, error) int { return 0 }",
        'import _ "io"\n\ntype Task int\n\nvar t Task',
    ]
    sound = [fixed for cases in CASES.values() for _, fixed in cases.values()] + list(map(package, look_alikes))
    folder = module(packages(sound))
    result = folder.repair()
    assert (result.applied, result.refused, result.errors) == ([], [], ())


def test_an_error_nearby_does_not_expose_code_that_compiles(module):
    body = "err, _ := s.Create(Item{})\nif err != nil {\n\tadd(err.N, s)\n}\nreturn 1"
    result = module(packages([package(function(body))])).repair()
    assert (len(result.errors), result.applied) == (2, [])


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_an_import_above_an_arity_fault_does_not_misaim_it(module, saved):
    broken = package(function("err := s.Create(Item{Limit})\nreturn errors.Join(err, s.Delete(size(s.List())))"))
    folder = module(packages([saved(broken)]))
    assert [step.repair for step in folder.repair().applied] == ["arity", "qualify", "missing-import", "hoist"]
    fixed = """
        import (
            "errors"

            "example.com/m/model"
        )

        func f(s *Svc) error {
            _, err := s.Create(Item{model.Limit})
            list, listErr := s.List()
            if listErr != nil {
                return listErr
            }
            return errors.Join(err, s.Delete(size(list)))
        }
        """
    assert folder.read("p0/f.go") == saved(package(fixed))


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: text.replace("\n", "\r\n")])
def test_a_type_moves_with_its_methods_constructor_and_imports(module, saved):
    folder = module({"p/store.go": saved(STORE).encode(), "p/memory.go": saved(HOLLOW).encode()}, promised=PROMISE)
    result = folder.repair()
    assert ([step.repair for step in result.applied], result.errors) == (["move-type"], ())
    assert (folder.read("p/store.go"), folder.read("p/memory.go")) == (saved(STORE_AFTER), saved(MEMORY_AFTER))


def test_types_move_out_of_a_group_into_a_file_that_is_absent(module):
    store = "type (\n\t// A is first.\n\tA[T any] struct {\n\t\tV T\n\t}\n\tB int\n\tC int\n)"
    files = {"p/store.go": package(store), "p/more.go": package("func (a *A[T]) Get() T { return a.V }\n\nvar n C")}
    folder = module(files, promised=[("p/new.go", "A"), ("p/new.go", "B")])
    result = folder.repair()
    assert (result.errors, result.refused, len(result.must_match)) == ((), [], 1)
    assert folder.read("p/new.go") == package(
        "// A is first.\ntype A[T any] struct {\n\tV T\n}\n\nfunc (a *A[T]) Get() T { return a.V }\n\ntype B int"
    )
    assert (folder.read("p/store.go"), folder.read("p/more.go")) == (package("type (\n\tC int\n)"), package("var n C"))


def test_a_module_below_the_root_is_repaired(module):
    files = {"svc/go.mod": "module svc\n\ngo 1.22\n", "svc/f.go": package("var _ = io.EOF")}
    result = module(files).repair()
    assert ([(step.path, step.text) for step in result.applied], result.errors) == ([("svc/f.go", 'imported "io"')], ())
