"""Reading the `review:` settings of Spec Kitty's `.kittify/config.yaml`."""

from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from taskgate.config.options import Config
from taskgate.core import yamltext
from taskgate.core.files import decode
from taskgate.core.shell import shell_words
from taskgate.errors import TaskgateError

_BLOCK = "fail_on_pre_review_regression"
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def with_kitty_review(config: Config, data: bytes, name: str) -> Config:
    """Our own commands win. Either file turns blocking on."""
    document = yamltext.load(decode(data, name), name).value
    theirs = (document.get("review") if isinstance(document, dict) else None) or {}
    if not isinstance(theirs, dict):
        raise TaskgateError(f"{name}: review must be `key: value` lines")

    # Other keys are the client's business, but a typo in this one must not turn blocking off.
    for typo in get_close_matches(_BLOCK, theirs.keys() - {_BLOCK}, cutoff=0.85):
        raise TaskgateError(f"{name}: unknown key review.{typo}. Did you mean review.{_BLOCK}?")

    def text(key: str) -> str | None:
        value: Any = theirs.get(key)
        if value is not None and not isinstance(value, str):
            raise TaskgateError(f"{name}: review.{key} must be text")
        return (value or "").strip() or None

    blocks = _SWITCH.get((text(_BLOCK) or "false").lower())
    if blocks is None:
        raise TaskgateError(f"{name}: review.{_BLOCK} must be true or false")
    targets = text("pre_review_test_command")  # despite its name, a list of pytest targets
    narrowed = targets and shell_words(["python", "-m", "pytest", *targets.split()]) + " --junitxml={output_file}"
    ours = config.review
    review = replace(
        ours,
        fail_on_pre_review_regression=ours.fail_on_pre_review_regression or blocks,
        test_command=ours.test_command or text("test_command"),
        pre_review_test_command=ours.pre_review_test_command or narrowed,
    )
    return replace(config, review=review)
