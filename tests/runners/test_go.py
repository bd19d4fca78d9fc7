"""What is particular to Go."""

from tests.runners.dialects import scope_after, start
from tests.support import failures

CART, TAX, SHOP, PAGE = "cart/cart_test.go", "cart/tax/tax_test.go", "shop_test.go", "page/page_test.go"


def go_test(package, body="", imports="", name="TestIt"):
    return f'package {package}\nimport ("testing"; {imports})\nfunc {name}(t *testing.T) {{ {body} }}\n'


def library():
    return {
        "cart/tax/tax.go": "package tax\nfunc Rate() int { return 20 }\n",
        TAX: go_test("tax"),
        "cart/cart.go": 'package cart\nimport "example.com/shop/cart/tax"\nvar Rate = tax.Rate()\n',
        CART: go_test("cart"),
        "cart/testdata/order.json": "{}",
        SHOP: go_test("shop_test", "if cart.Rate != 20 { t.Fail() }", '"example.com/shop/cart"'),
        "page/page.go": 'package page\nimport _ "embed"\n//go:embed help/usage.md\nvar Help string\n',
        "page/help/usage.md": "usage\n",
        PAGE: go_test("page", 'os.ReadFile("../cart/testdata/order.json"); os.ReadFile("../notes/notes.go")', '"os"'),
        "lonely/lonely.go": "package lonely\n",
        "notes/notes.go": "package notes\n",
    }


def test_scope_follows_what_is_compiled_and_what_is_read(go):
    start(go, library())
    go.run("baseline")
    assert scope_after(go, {"cart/tax/new.go": "package tax\n"}) == [CART, TAX, SHOP]
    assert scope_after(go, {"cart/tax/tax.go": None, TAX: None}) == [CART, SHOP]
    assert scope_after(go, {"cart/tax/tax.go": "//go:build never\npackage tax\n"}) == [CART, TAX, SHOP]
    assert scope_after(go, {CART: go_test("cart", "t.Log()")}) == [CART]
    assert scope_after(go, {"page/help/usage.md": "other\n"}) == [PAGE]
    assert scope_after(go, {"notes/notes.go": "package notes // read as data\n"}) == ["notes/*.go", PAGE]
    assert scope_after(go, {"cart/testdata/order.json": "[]"}) == [CART, PAGE]
    assert scope_after(go, {"go.mod": "module example.com/shop\n\ngo 1.22\n"}) == ["."]
    assert scope_after(go, {"settings.yaml": "a: 1\n"}) == ["."]
    assert scope_after(go, {"README.md": "words\n", "page/README.md": "words\n"}) == []
    assert scope_after(go, {"cart/tax/fast.s": ""}) == ["."]
    assert scope_after(go, {"docs/guide.md": "words\n", "tools/script.py": ""}) == []
    go.write({"lonely/lonely.go": "package lonely\nvar X = 1\n"})
    evidence = go.check()
    assert (evidence["outcome"], evidence["uncovered"]) == ("no_coverage", ["lonely/lonely.go"])


def test_what_is_read_before_the_first_test_and_what_a_pattern_embeds(go):
    early = 'var _, _ = os.ReadFile("../notes/notes.go")\nfunc init() { os.ReadFile("../README.md") }\n'
    files = {
        "lonely/lonely.go": 'package lonely\nimport "os"\n' + early,
        CART: go_test("cart", imports='_ "example.com/shop/lonely"'),
        "page/page.go": 'package page\nimport "embed"\n//go:embed help/*/*.md\nvar Help embed.FS\n',
        "page/help/en/usage.md": "usage\n",
    }
    start(go, library(), files, {"README.md": "words\n"})
    go.run("baseline")
    assert scope_after(go, {"notes/notes.go": "package notes // read as data\n"}) == [CART, "notes/*.go", PAGE]
    assert scope_after(go, {"README.md": "other words\n"}) == [CART]
    assert scope_after(go, {"page/help/de/usage.md": "Hilfe\n"}) == [PAGE]


def test_with_a_downloaded_toolchain_no_reads_are_known(go, monkeypatch):
    monkeypatch.setenv("GOMODCACHE", go.call("go", "env", "GOROOT").out.strip())
    start(go, library())
    go.run("baseline")
    assert scope_after(go, {"lonely/lonely.go": "package lonely\n\n"}) == [CART, TAX, "lonely/*.go", PAGE, SHOP]


def test_changed_lines_that_no_test_ran_are_named(go):
    start(go, library())
    rate = "package tax\nfunc Rate() int {\n\treturn 10 + 10\n}\n\nfunc Unused() int {\n\treturn 1\n}\n"
    go.write({"cart/tax/tax.go": rate})
    evidence = go.check()
    assert (evidence["outcome"], evidence["uncovered_lines"]) == ("no_new_failures", {"cart/tax/tax.go": "6-8"})


def test_a_deleted_package_leaves_its_importers_missing(go):
    start(go, library())
    go.write({"cart/tax/tax.go": None, TAX: None})
    found = failures(go.check())
    assert found == {f"{CART}::TestIt": "missing", f"{SHOP}::TestIt": "missing"}


def test_a_panic_or_an_exit_names_its_test_and_the_rest_still_run(go):
    tests = """
        package shop
        import ("os"; "testing")
        func TestTable(t *testing.T) {
            for index, name := range []string{"first", "a+b", "last"} {
                t.Run(name, func(t *testing.T) { if index == 1 { _ = Items[0] } })
            }
        }
        func TestQuiet(t *testing.T) { t.Parallel() }
        func TestExit(t *testing.T) { t.Parallel(); if len(Items) == 0 { os.Exit(3) } }
        func TestLater(t *testing.T) { if len(Items) == 0 { t.Error("no items") } }
        func TestFine(t *testing.T) {}
        """
    start(go, {"shop.go": "package shop\nvar Items = []int{1}\n", SHOP: tests})
    go.edit("shop.go", "{1}", "{}")
    ran = go.run("check", "--json", "--jobs=2")
    names = ("TestTable", "TestTable/a+b", "TestExit", "TestLater")
    assert failures(ran.json) == {f"{SHOP}::{name}": "broken" for name in names}
    assert ran.json["tests_run"] == 8
    assert "index out of range" in ran.err
    rerun = next(line for line in ran.err.splitlines() if "rerun:" in line and "a" in line.partition("/")[2])
    assert "--- FAIL: TestTable/a+b" in go.call("sh", "-c", rerun.partition("rerun:")[2]).out


def test_a_failure_after_the_tests_is_not_green(go):
    main = 'package shop\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) { os.Exit(m.Run() + Leaks) }\n'
    start(go, {"shop.go": "package shop\nvar Leaks = 0\n", SHOP: go_test("shop"), "main_test.go": main})
    go.edit("shop.go", "0", "1")
    for _ in range(2):  # nor the second time, from the record
        assert failures(go.check()) == {"main_test.go::(outside any test)": "broken"}


def test_a_flaky_parent_does_not_lose_its_subtests(go, tmp_path):
    body = f'if os.Mkdir("{tmp_path}/once", 0o700) == nil {{ t.FailNow() }}; t.Run("inner", func(*testing.T) {{}})'
    start(go, {"shop.go": "package shop\n", SHOP: go_test("shop", body, '"os"')})
    go.write({"shop.go": "package shop\nvar X = 1\n"})
    evidence = go.check()
    assert (evidence["outcome"], evidence["flaky_nodeids"]) == ("no_new_failures", [f"{SHOP}::TestIt"])
    go.write({"shop.go": "package shop\nvar X = 2\n"})
    assert go.check()["tests_run"] == 2
    again = go.check()
    assert (again["outcome"], again["tests_run"], again["tests_reused"]) == ("no_new_failures", 0, 2)


def test_a_package_with_no_tests_must_still_compile(go):
    program = 'package main\nimport "example.com/shop/cart"\nfunc main() { _ = cart.Rate }\n'
    start(go, library(), {"cmd/main.go": program, "old/old.go": program.replace("cart.Rate", "cart.Gone")})
    go.write({"old/another.go": "package main\n", "cart/more.go": "package cart\n"})
    evidence = go.check()
    assert (evidence["outcome"], evidence["pre_existing_failure_count"]) == ("no_new_failures", 1)
    go.edit("cmd/main.go", "cart.Rate", "cart.Cost")
    ran = go.run("check", "--json")
    assert failures(ran.json) == {"cmd/*.go::(outside any test)": "broken"}
    assert "undefined: cart.Cost" in go.call("sh", "-c", ran.err.partition("rerun:")[2].partition("\n")[0]).text


def test_what_is_read_after_a_change_of_folder_or_through_a_link(go):
    away = "func TestAway(t *testing.T) { t.Chdir(t.TempDir()) }\n"
    away += 'func TestBack(t *testing.T) { os.ReadFile("../a.txt") }\n'
    link = 'd := t.TempDir() + "/l"; w, _ := os.Getwd(); os.Symlink(w+"/..", d); os.ReadFile(d + "/a.txt")'
    tests = {
        "away/a_test.go": go_test("away", imports='"os"') + away,
        "link/a_test.go": go_test("link", link, '"os"'),
        "plain/a_test.go": go_test("plain", 'os.ReadFile("../a.txt")', '"os"'),
    }
    start(go, tests, {"a.txt": "1", "apart/a_test.go": go_test("apart")})
    go.run("baseline")
    assert scope_after(go, {"a.txt": "2"}) == list(tests)


def noting(tmp_path, name):
    """A statement that leaves a line for each time that it runs."""
    opened = f'os.OpenFile("{tmp_path}/{name}", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)'
    return f'log, _ := {opened}; log.WriteString("ran\\n"); '


def times_run(tmp_path, name):
    return (tmp_path / name).read_text().count("ran")


def test_a_failure_on_record_runs_alone_at_the_base_unless_it_needs_the_others(go, tmp_path):
    red = "var N int\nfunc TestRed(t *testing.T) { if N > Limit { t.Fail() } }\n"
    tests = go_test("shop", noting(tmp_path, "other") + "N++", '"os"') + red
    start(go, {"shop.go": "package shop\nvar Limit = -1\n", SHOP: tests})
    go.run("baseline")
    go.edit("shop.go", "-1", "0")
    assert (go.check()["pre_existing_failure_count"], times_run(tmp_path, "other")) == (1, 2)
    go.commit({})
    go.edit("shop.go", "0", "-2")
    evidence = go.run("check", "--json", "--base", "HEAD").json
    assert (evidence["outcome"], evidence["pre_existing_failure_count"]) == ("no_new_failures", 1)


def test_old_data_is_tried_only_on_the_packages_that_read_it(go, tmp_path):
    reads = 'if b, _ := os.ReadFile("testdata/least"); Rate < len(b) { t.Fail() }'
    files = {
        "cart/cart.go": "package cart\nvar Rate = 3\n",
        CART: go_test("cart", reads, '"os"'),
        "cart/testdata/least": "...",
        SHOP: go_test("shop", noting(tmp_path, "shop"), '"os"; _ "example.com/shop/cart"'),
    }
    start(go, files)
    go.run("baseline")
    go.write({"cart/cart.go": "package cart\nvar Rate = 2\n", "cart/testdata/least": "."})
    assert (failures(go.check()), times_run(tmp_path, "shop")) == ({f"{CART}::TestIt": "weakened"}, 2)


def test_a_new_file_cannot_put_right_what_the_code_breaks(go):
    start(go, {"cart/cart.go": "package cart\nvar Rate = 3\n", CART: go_test("cart", "if Rate != 3 { t.Fail() }")})
    go.write({"cart/cart.go": "package cart\nvar Rate = 2\n"})
    go.write({"cart/setup_test.go": "package cart\nfunc init() { Rate = 3 }\n"})
    assert failures(go.check()) == {f"{CART}::TestIt": "weakened"}


def test_lines_are_measured_in_a_package_that_nothing_imports_but_not_after_a_crash(go):
    code = "package shop\nfunc Used() int {\n\treturn 1\n}\nfunc Unused() int {\n\treturn 1\n}\n"
    crash = 'func TestCrash(t *testing.T) { panic("no") }\nfunc TestLater(t *testing.T) {}\n'
    start(go, {"shop.go": code, SHOP: go_test("shop", "Used()")})
    go.write({"shop.go": code.replace("1", "2")})
    assert go.check()["uncovered_lines"] == {"shop.go": "6"}
    go.write({SHOP: go_test("shop", "Used()") + crash})
    assert go.check()["uncovered_lines"] == {}


def test_a_skipped_test_is_tried_alone_until_it_runs(go, tmp_path):
    waits = f'func TestWaits(t *testing.T) {{ if _, e := os.Stat("{tmp_path}/up"); e != nil {{ t.Skip() }} }}\n'
    start(go, {CART: go_test("cart", noting(tmp_path, "cart"), '"os"') + waits, SHOP: go_test("shop")})
    go.run("baseline")
    go.write({SHOP: go_test("shop", "t.Log(1)")})
    evidence = go.run("check", "--json", "--quick").json
    assert (evidence["outcome"], evidence["tests_reused"], times_run(tmp_path, "cart")) == ("no_new_failures", 1, 1)
    (tmp_path / "up").touch()
    go.write({SHOP: go_test("shop", "t.Log(2)")})
    evidence = go.run("check", "--json", "--quick").json
    assert (evidence["tests_run"], evidence["tests_reused"], times_run(tmp_path, "cart")) == (3, 0, 2)


def test_a_failure_that_the_change_does_not_reach_is_run_at_the_base_only_after_a_setup(go, tmp_path):
    start(go, {CART: go_test("cart", noting(tmp_path, "cart") + "t.Fail()", '"os"'), SHOP: go_test("shop")})
    go.run("baseline")
    go.write({SHOP: go_test("shop") + "func TestMore(t *testing.T) {}\n"})
    assert (go.check()["pre_existing_failure_count"], times_run(tmp_path, "cart")) == (1, 2)
    go.commit({"taskgate.toml": '[review]\nsetup_command = "true"\n'})
    go.run("baseline", "--base", "HEAD")
    go.write({SHOP: go.read(SHOP) + "func TestLast(t *testing.T) {}\n"})
    assert (go.check("--base", "HEAD")["pre_existing_failure_count"], times_run(tmp_path, "cart")) == (1, 5)
