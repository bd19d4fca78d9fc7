"""The checks and `tick` on the runners other than pytest."""

import pytest

from tests.checks.support import said, task
from tests.runners.dialects import DIALECTS, start
from tests.support import failures


@pytest.fixture(params=[name for name in DIALECTS if name != "pytest"])
def say(request, repo, monkeypatch):
    dialect = DIALECTS[request.param]
    dialect.set_up(repo, monkeypatch)
    return dialect


def test_all_three_checks(repo, say):
    (cart,), (tax,) = say.module("cart"), say.module("tax")
    start(repo, task("type: bug", f"owned_files: {cart}"), say.module("cart"), say.tests("cart", say.unrelated("old")))
    repo.write(
        say.module("cart", 2) | say.tests("cart", say.unrelated("old"), say.unrelated("idle"), say.case("bug", 2))
    )
    repo.write({tax: "package tax\n" if tax.endswith(".go") else "// soon\n"})
    evidence = repo.check("T1")
    assert said(evidence, "reproduction") == (
        "passed",
        [f"{say.id('cart', 'bug')} fails at the base and passes at head"],
    )
    assert said(evidence, "deliverables")[1][0].startswith(f"{tax} holds")
    assert said(evidence, "breadth") == ("failed", [f"{tax} is outside owned_files"])


def test_a_missing_name_is_weaker_evidence(repo, say):
    start(repo, task("type: bug"), say.module("cart"))
    repo.write(say.module("cart", function="fresh") | say.tests("cart", say.case("bug", function="fresh")))
    finding = f"weaker evidence: {say.id('cart', 'bug')} fails at the base only for want of a new name"
    assert said(repo.check("T1"), "reproduction") == ("unverified", [finding])


@pytest.mark.parametrize("say", ["jest", "go"], indirect=True)
def test_a_step_that_breaks_loading_is_refused(repo, say):
    start(repo, task(body="- [ ] One\n- [ ] Two\n"))
    repo.write(say.module("cart") | say.tests("cart", say.case("one")))
    repo.run("tick", "T1", 1)
    repo.write(say.module("cart", top=say.unloadable))
    evidence = repo.run("tick", "T1", 2, "--json", code=1).json["policy_metadata"]["pre_review_gate"]
    assert failures(evidence) == {say.id("cart", "one"): "missing"}
