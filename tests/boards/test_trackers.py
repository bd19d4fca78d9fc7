"""Task Master and BMAD."""

import json
import os
import random

from taskgate.boards.jsontext import with_value
from tests.boards.samples import SAMPLES

SKIP_GATE = ("--force", "--no-run")
TASKS = ".taskmaster/tasks/tasks.json"


def test_a_json_edit_changes_one_value():
    rng = random.Random(5)
    for _ in range(200):
        noise = "".join(rng.choices('"\\{}[],: é\n', k=6))
        data = {noise: [noise, {"status": noise}], "a": [1.5, {noise: None, "status": "old", "z": []}, {}]}
        style = {"indent": rng.choice([None, 2, "\t"]), "ensure_ascii": rng.random() < 0.5}
        text = json.dumps(data, **style)
        assert with_value(text, ("a", 1), "status", "new") == text.replace('"old"', '"new"')
        assert json.loads(with_value(text, ("a", 2), "status", "new"))["a"][2] == {"status": "new"}


def test_a_bare_number_means_the_current_tag(repo):
    tags = {tag: {"tasks": [{"id": 1, "title": tag, "subtasks": [{"id": "1.2"}]}]} for tag in ("master", "tax")}
    repo.commit({TASKS: json.dumps(tags)})
    assert repo.run("show", "1", "--json").json["id"] == "master/1"
    repo.write({".taskmaster/state.json": '{"currentTag": "tax"}'})
    repo.run("move", "1.2", "--to", "deferred")
    tags["tax"]["tasks"][0]["subtasks"][0]["status"] = "deferred"
    assert json.loads(repo.read(TASKS)) == tags


def test_a_file_from_before_tags_and_its_faults(repo):
    repo.commit({"app/" + TASKS: '{"tasks": [{"id": 1, "title": "A"}, {"title": "B"}]}'})
    listed = repo.run("list")
    assert listed.out.split() == ["master/1", "pending", "A"] and "tasks[1] has no id" in listed.err
    repo.edit("app/" + TASKS, "]}", "")
    assert "not valid JSON" in repo.run("list", code=2).text


def test_a_lock_that_task_master_abandoned_is_taken_over(repo):
    repo.commit(SAMPLES["task-master"].files)
    repo.write({f"{TASKS}.lock": "{}"})
    os.utime(repo.root / f"{TASKS}.lock", (0, 0))
    repo.run("move", "2", "--to", "doing", "--commit")
    assert repo.lanes()["Second"] == "in_progress" and repo.git("status", "--porcelain") == ""


def test_a_sprint_file_as_agents_write_it(repo):
    sprint = (
        "story_location: {project-root}/work/stories\ndevelopment_status:\n# Epic 1\n  1-1-a: won't do\n"
        "  1-10-b: drafted\n  spike-c: done\n  2-1-d: {status: done}\naction_items:\n  - status: open\n"
    )
    config = 'implementation_artifacts: "{project-root}/work"\n'
    story = "**Status:** review\n## Tasks\n- [ ] Do\n"
    repo.commit({"_bmad/bmm/config.yaml": config, "work/sprint-status.yaml": sprint, "work/stories/1-10-b.md": story})
    assert repo.lanes() == {"A": "canceled", "B": "drafted", "Spike c": "done"}
    assert "2-1-d must be a plain value" in repo.run("list").err
    assert repo.run("next", "story-1.10", "--json").json["item"]["text"] == "Do"
    for task, status in (("1-1", "won't do"), ("1-10", "drafted")):
        repo.run("move", task, "--to", "review", *SKIP_GATE)
        repo.run("move", task, "--to", status)
    assert repo.git("diff") == ""


def test_no_story_is_passed_over_in_silence(repo):
    stories = "  1-1-run-retrospective: review\n  epic-1-retrospective: optional\n2-1-slipped: backlog\n"
    repo.commit({"docs/sprint-status.yaml": f"development_status:\n{stories}"})
    assert repo.lanes() == {"Run retrospective": "for_review"}
    assert "2-1-slipped is not indented" in repo.run("list").err
