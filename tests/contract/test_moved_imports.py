import pytest

from taskgate.gate.rules.contract.moved_imports import with_imports_of


@pytest.mark.parametrize(
    ("path", "other", "source", "expected"),
    [
        (
            "t.py",
            "from n import b",
            "from m import (\n a,\n b as c)\nx",
            "from m import a; from n import b as c\n\n\nx",
        ),
        ("t.py", "from .n import b", "if 'é': from m import b  # c", "if 'é': from .n import b  # c"),
        ("t.py", "from n import b", "lazy from m import b", "lazy from n import b"),
        ("t.py", "from fakes import a", "from m import a", "from m import a"),
        ("t.py", "from fakes import b", "from m import b", "from m import b"),
        ("t.js", "import { b } from './fakes.js'", "import { b } from './m'", "import { b } from './m'"),
        ("t.js", "import { b } from '../n.js'", "import { b } from './m'", "import { b } from '../n.js'"),
        ("t.py", "import n", "from m import b", "from m import b"),
        (
            "t.ts",
            "import { b } from './n';",
            "import {\n a, // b\n b as c,\n} from './m';\nx",
            "import { a } from './m'; import { b as c } from './n'\n\n\n;\nx",
        ),
        ("t.js", "const { b } = require('./n')", "const { b } = require('./m');", "const { b } = require('./n');"),
    ],
)
def test_only_a_moved_name_follows_the_other_version(path, other, source, expected):
    assert with_imports_of(other, source, path, {"b": {"n"}}) == expected
