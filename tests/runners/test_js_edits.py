"""Which functions a test must call to notice an edit outside of function bodies."""

import pytest

from taskgate.runners.js.functions import edited_functions

MODULE = """\
import { round } from './round';
const RATES = { low: 1, high: [2, `3`] };
const twice = (n) => n * RATES.low * 2;
const SHARED = 4;
/** Adds. @param n words */
export function add(n: number) {
  return twice(round(n)) + isNaN(n);
}
function half(n) {
  return n / 2;
}
export function split(n) {
  return half(n);
}
export const limit = SHARED + `a b`;
interface Cart { size: number }
"""
ADD, HALF, SPLIT = (6, 8), (9, 11), (12, 14)


def edited(old, new, code=MODULE, path="a.ts", **options):
    assert old in code
    return edited_functions(path, code.encode(), code.replace(old, new, 1).encode(), **options)


@pytest.mark.parametrize(
    ("old", "new", "spans"),
    [
        ("Adds.", "Sums.\n * @example add(1)\n", []),
        ("  return half", "    // words\n\n    return half", []),
        ("size: number", "size?: string", []),
        ("add(n: number)", "add<T>(n: T): T", []),
        ("interface", "export type Id = 1;\nimport type { A } from './a';\ninterface", []),
        ("const SHARED", "function unused() {}\nconst SHARED", []),
        ("low: 1", "low: -1", [ADD]),
        ("n / 2", "n / 3", [HALF]),
        ("half(n) {", "half(n = 1) {", [SPLIT]),
        ("function half(n) {\n  return n / 2;\n}\n", "", [SPLIT]),
        ("const SHARED", "const isNaN = () => 0;\nconst SHARED", [ADD]),
        ("  return half", "  return\n half", [SPLIT]),
        ("  return half", "  return /*\n*/\n half", [SPLIT]),
    ],
)
def test_what_loading_a_module_does_not_show(old, new, spans):
    assert edited(old, new) == spans


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Adds.", "@jsx h"),
        ("const SHARED", "// #if DEBUG\nconst SHARED"),
        ("`a b`", "/* GraphQL */ `a b`"),
        ("`a b`", "`a  b`"),
        ("SHARED = 4", "SHARED = 5"),
        ("low: 1", "low: round(1)"),
        ("low: 1", "low: SHARED"),
        ("low: 1", "[round()]: 1"),
        ("low: 1", "[round()]() {}"),
        ("low: 1", "low: +{ valueOf() {} }"),
        ("split(n)", "split(n = 1)"),
        ("interface", "export function more() {}\ninterface"),
        ("interface", "enum Size { Big }\ninterface"),
        ("interface", "class Size {}\ninterface"),
        ("interface", "function exports() {}\ninterface"),
    ],
)
def test_what_loading_it_may_show(old, new):
    assert edited(old, new) is None


@pytest.mark.parametrize(
    "use", ["export { twice };", "export default { twice };", "export const f = (n = twice) => {\n1;\n};"]
)
def test_a_name_that_leaves_the_module(use):
    assert edited("low: 1", "low: 2", MODULE + use) is None


def test_a_module_that_passes_types_on():
    code = MODULE + "export type * from './types';"
    assert edited("n / 2", "n / 3", code) == [HALF]
    assert edited("type *", "*", code) is None


def test_names_and_types_that_are_used_unspelled():
    assert edited("low: 1", "low: 2", keeps_names_private=False) is None
    assert edited("low: 1", "low: 2", MODULE + "export function get(name) {\n  return eval(name);\n}") is None
    assert edited("= 1", "= 2", "const h = 1;\nexport const page = () => <p />;", "a.jsx") is None
    assert edited("> <", "><", "export const page = <p><a /> <a /></p>;", "a.jsx") is None
    assert edited("= 1", "= 2", "var forOtherScripts = 1;", "a.js") is None
    assert edited("number", "string", "export class A {\n  @field size: number;\n}") is None


def test_comparisons_that_look_like_a_generic():
    assert edited("7", "8", "export function f(a, b) {\n  return [a < 7, b > -1];\n}") is None
    code = "const MIN = 7;\nexport function f(a, b) {\n  return [a < MIN, a > (b - 1)];\n}"
    assert edited("7", "8", code, "a.js") is None


def test_a_declaration_above_use_strict():
    assert edited("'use", "const N = 1;\n'use", "'use strict';\nexports.f = 1;", "a.js") is None
