"""Which edits of a Go test file need its old version to be run."""

import re

import pytest

from taskgate.runners.go.declarations import only_adds

OLD = """package shop
import "testing"
type row struct{ n int }
//go:embed a.txt
var page string
func TestA(t *testing.T) {
	if len(`a
// b`) != 6 { t.Fail() }
}
func ExampleA() {
	// Output: 1
}
"""


def is_only_added(new):
    return only_adds(OLD, new, {*re.findall(r"\w+", OLD), "Total"}, {'"strings"'})


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ('// Why.\nfunc TestB(t *testing.T) {\n\tt.Log("}", `\nfunc init() {`)\n}', True),
        ("type fake int\nfunc (f *fake) String() string { return `` }\nfunc helper[T any]() {}", True),
        ("const limit = 3\nvar rows = []row{{1},\n{2}}", True),
        ("func init() {}", False),
        ("func TestMain(m *testing.M) {}", False),
        ("func helper() {}; func init() {}", False),
        ("func len(string) int { return 6 }", False),
        ("func Total() int { return 6 }", False),
        ("func (r row) String() string { return `` }", False),
        ("type same = row\nfunc (s same) String() string { return `` }", False),
        ("var done = register()", False),
        ("var done =\n\tregister()", False),
        ("var other, Total = 1, 2", False),
        ("const (\n\tTotal = 1\n)", False),
    ],
)
def test_an_added_declaration(added, expected):
    assert is_only_added(OLD + added) is expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('import "testing"', 'import (\n\tstr "strings"\n\n\t"testing" // why\n)', True),
        ("\tif len", "\t// Why.\n\n\tif len", True),
        ('import "testing"', 'import (\n\t_ "image/png"\n\t"testing"\n)', False),
        ('import "testing"', 'import (\n\t"image/gif"\n\t"testing"\n)', False),
        ('import "testing"', 'import "other/testing"', False),
        ("package shop", "//go:build never\n\npackage shop", False),
        ("package shop", "//go:debug panicnil=1\npackage shop", False),
        ("var page", "var first string\nvar page", False),
        ("\tif len", "\tt.Skip()\n\tif len", False),
        ("// b", "// c", False),
        ("Output: 1", "Output: 2", False),
        ("// Output: 1", "", False),
        ("func TestA", "func testA", False),
    ],
)
def test_an_edit(old, new, expected):
    assert is_only_added(OLD.replace(old, new)) is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('n := Total()\nif n != 1 { t.Errorf("%d", n) }', True),
        ('t.Run("a", func(t *testing.T) { n := 1; t.Parallel(); check(t, n) })', False),
        ("noLeaks(t)", False),
        ("defer func() { if recover() == nil { t.Fail() } }()\nTotal()", False),
        ("n :=&row{}\nt.Cleanup(n.check)", False),
        ("var n = newMock(t)", False),
        ('n := 1\nt.Run("a", later(&n))', False),
        ("n := 1\ngo func() { if n != 1 { t.Fail() } }()", False),
    ],
)
def test_statements_at_the_end_of_a_test(body, expected):
    old = f"package shop\nfunc TestA(t *testing.T) {{\n{body}\n}}\n"
    new = old.removesuffix("}\n") + "more()\n}\n"
    assert only_adds(old, new, (), ()) is expected
    assert not only_adds(old.replace("TestA", "setUp"), new.replace("TestA", "setUp"), (), ())
