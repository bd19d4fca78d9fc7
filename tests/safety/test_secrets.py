"""Passwords and keys reach no event, note or report."""

import pytest

from taskgate.events.secrets import Secrets
from taskgate.repo.git import Repo
from tests.support import BLOCK

KEY = "k3y" + "abcdefgh" * 3 + "wxyz"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("test[postgres://app:p@ss@db/app]", "test[postgres://app:***@db/app]"),
        ("redis://:word@host and https://host/a?token=abc&b=1", "redis://:***@host and https://host/a?token=***&b=1"),
        (f"assert '{KEY}' == 'x'", "assert '***SHOP_KEY' == 'x'"),
        (f"assert '{KEY[:12]}...{KEY[-13:]}' == 'x'", "assert '***...***' == 'x'"),
        ("bad password hunter/2, or hunter%2F2", "bad password ***, or ***"),
        ("host=db password=a1 https://0123456789abcdef0123456789@host/1", "host=db password=*** https://***@host/1"),
        ("/v1?sig=hunter%2F2 pg://app:with/slash@db", "/v1?sig=*** pg://app:***@db"),
        ("test_login[opensesame]", "test_login[***ADMIN_PASSWORD]"),
        ("test_opensesame[true-shop] at http://host:80/a@b", "test_opensesame[true-shop] at http://host:80/a@b"),
    ],
)
def test_masks(repo, monkeypatch, text, masked):
    monkeypatch.setenv("SHOP_KEY", KEY)
    monkeypatch.setenv("ERRORS_DSN", "https://0123456789abcdef0123456789@host/1")
    monkeypatch.setenv("PG_URL", "pg://app:with/slash@db")
    dotenv = (
        '\ufeffexport ADMIN_PASSWORD="opensesame" # local\r\nNAME=shop\r\nUSE_AUTH=true\r\nURL=db://a:hunter%2F2@h\r\n'
    )
    repo.commit({".gitignore": ".env*\n", "api/.env.local": dotenv.encode(), "api/main.py": ""})
    assert Secrets(Repo(repo.root)).mask(text) == masked


def test_no_record_holds_a_secret_and_an_override_still_matches_after_it_changes(shop, monkeypatch):
    test = """
        import os, pytest
        from shop import tax
        @pytest.mark.parametrize("key", [os.environ["SHOP_KEY"]])
        def test_key(key):
            assert tax.rate() == 20, os.environ["SHOP_KEY"]
        """
    base = shop.rebase_on({"tests/test_tax.py": test, "taskgate.toml": BLOCK})
    monkeypatch.setenv("SHOP_KEY", KEY)
    shop.edit("shop/tax.py", "20", "21")
    said = shop.run("move", "T1", "--to", "for_review", "--force", "--reason", f"{KEY} expired").text
    written = [said, str(shop.events()), shop.run("report", "T1").out, shop.run("report", "--format", "html").out]
    assert not [text for text in written if KEY[:8] in text]
    push = f"refs/heads/work {shop.commit()} refs/heads/main {base}\n"
    assert "let through" in shop.run("hook", "pre-push", "origin", stdin=push, env={"SHOP_KEY": KEY[::-1]}).err
