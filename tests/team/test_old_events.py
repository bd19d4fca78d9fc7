"""events-0.1.1.jsonl is a log that taskgate 0.1.1 wrote: a tick, a refusal, a force, a send-back and a retirement."""

import json
from pathlib import Path

from tests.support import RATE, TOTAL
from tests.team.support import REVIEWER, cards

LOG = Path(__file__).with_name("events-0.1.1.jsonl").read_bytes()


def test_events_of_the_last_release_open_whole(shop):
    shop.write({".taskgate/events/T1.jsonl": LOG})
    shop.edit("tasks/T1.md", "in_progress", "for_review")
    assert shop.run("log", "--json").json == [json.loads(line) for line in LOG.splitlines()]
    assert cards(shop)["T1"]["marks"] == ["tests retired", "settings eased", "outdated"]
    for arguments in (["audit"], ["report", "T1"], ["report", "--format", "html"]):
        ran = shop.run(*arguments)
        assert not ran.err and all(part in ran.out for part in (TOTAL, RATE, "outage", "is set by this change"))
    assert "3 problems" in shop.run("verify", "--require-approval", code=1).out
    shop.run("approve", "T1", env=REVIEWER)
    shop.run("verify", "--require-approval")
    assert shop.read(".taskgate/events/T1.jsonl").startswith(LOG.decode())
