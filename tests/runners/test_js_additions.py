"""The old version of a JavaScript test file need not run if the edit only adds tests."""

import pytest

from taskgate.runners.js.additions import only_adds

TESTS = """\
import { total } from './cart';
describe('cart', () => {
  it('adds', () => {
    // @ts-expect-error
    expect(total<number>([1, 2], `a ${fee}`)).toBe(3);
  });
});
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{ total }", "{\n  rate,\n  total,\n}", True),
        ("describe(", "import tax from './tax';\ndescribe(", False),
        ("  it(", "  describe('new', () => {\n let n;\n beforeEach(patch);\n it('is', f);\n });\n  it(", True),
        ("  it(", "  describe('new', () => {\n patch();\n it('is', f);\n });\n  it(", False),
        ("  it(", "  describe('new', patch);\n  it(", False),
        ("describe(", "import fs from 'node:fs';\nconst ROWS = [1];\nfunction helper() {}\ndescribe(", True),
        ("  it(", "  // words\n  it.each([1])('is %s', (n) => {\n    expect(n).toBe(1);\n  });\n  it(", True),
        ("  it(", "  it('adds', () => {});\n  it(", True),
        ("toBe(3)", "toBe(4)", False),
        ("[1, 2]", "[1, , 2]", False),
        ("`a ", "`a  ", False),
        ("<number>", "<any>", False),
        ("    // @ts-expect-error\n", "", False),
        ("    expect(", "    return;\n    expect(", False),
        ("it(", "it.skip(", False),
        ("{ total }", "{ other as total }", False),
        ("{ total }", "{ total, expect }", False),
        ("'./cart'", "'./old-cart'", False),
        ("import", "// @vitest-environment jsdom\nimport", False),
        ("describe(", "import './patch';\ndescribe(", False),
        ("describe(", "const expect = () => ({ toBe() {} });\ndescribe(", False),
        ("describe(", "const patched = patch();\ndescribe(", False),
        ("  it(", "  beforeEach(patch);\n  it(", False),
        ("  it(", "  it.beforeEach(patch);\n  it(", False),
        ("  it(", "  it('more', () => { vi.mock('./cart'); });\n  it(", False),
    ],
)
def test_what_only_adds_tests(old, new, expected):
    assert only_adds("a.test.ts", TESTS.encode(), TESTS.replace(old, new, 1).encode()) is expected
