"""The gate's answer as the JSON that events store. It gets committed: no test output, no absolute paths."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from taskgate.checks.terms import terms_of
from taskgate.core.scratch import scratch_root
from taskgate.gate.rules.lines import line_ranges
from taskgate.gate.verdict import MOVED, RETIRED, Finding, Kind
from taskgate.workflow.review import Review

LIST_LIMIT = 200


def evidence(review: Review, root: Path) -> dict[str, Any]:
    result, doubt, decision = review.result, review.verdict.doubt, review.decision
    absolute = local_places(root)

    def cut(texts: Iterable[str]) -> list[str]:
        return [absolute.sub("...", text) for text in list(texts)[:LIST_LIMIT]]

    def ids(findings: Iterable[Finding]) -> list[str]:
        return cut(finding.test.id for finding in findings)

    removed = result.of_kind(Kind.REMOVED)
    moved, changes = [f for f in removed if (f.excuse or "").startswith(MOVED)], result.behaviour_changes
    excused = [f for f in result.findings if f.excuse and f.kind in (Kind.BROKEN, Kind.MISSING, Kind.ADDED)]
    return {
        "outcome": review.verdict.outcome.value,
        "reason": cut([doubt.cause])[0] if doubt else None,
        "fix": cut([doubt.fix])[0] if doubt and doubt.fix else None,
        "base": result.base and {"commit": result.base.commit, "chosen_by": result.base.chosen_by},
        "head": {"commit": result.head_commit, "tree": result.head.id, "dirty": result.is_dirty},
        "change_id": review.change_id,
        "branch": review.branch,
        "scope_source": result.scope.source,
        "test_targets": cut(result.scope.targets),
        "matched_shard_groups": result.scope.shard_groups,
        "matched_composite_dirs": result.scope.composite_folders,
        "shard": review.request.shard and "{}/{}".format(*review.request.shard),
        "tests_run": result.scope.tests_run,
        "tests_reused": result.scope.tests_reused,
        "seconds": round(review.seconds, 2),
        "quick": review.request.quick,
        "whole_suite": result.scope.is_whole,
        "stopped_early": result.scope.stopped_early,
        "new_failure_count": len(result.new_failures),
        "new_failure_nodeids": ids(result.new_failures),
        "new_failure_kinds": [finding.kind.value for finding in result.new_failures[:LIST_LIMIT]],
        "pre_existing_failure_count": len(result.of_kind(Kind.PRE_EXISTING)),
        "pre_existing_nodeids": ids(result.of_kind(Kind.PRE_EXISTING)),
        "fixed_nodeids": ids(result.of_kind(Kind.FIXED)),
        "flaky_nodeids": ids(result.of_kind(Kind.FLAKY)),
        "removed_nodeids": ids(removed),
        "retired_nodeids": ids(finding for finding in result.findings if finding.excuse == RETIRED),
        "moved_tests": dict(zip(ids(moved), cut(str(f.excuse).removeprefix(MOVED) for f in moved), strict=True)),
        "behaviour_changes": [
            {"id": test, "kind": f.kind.value} for test, f in zip(ids(changes), changes, strict=False)
        ],
        "unverified_nodeids": ids(result.of_kind(Kind.UNVERIFIED)),
        "excused_nodeids": ids(excused),
        "left_out_count": len(result.scope.left_out),
        "left_out": cut(result.scope.left_out),
        "uncovered": cut(result.uncovered),
        "uncovered_lines": {
            path: line_ranges(lines) for path, lines in list(result.uncovered_lines.items())[:LIST_LIMIT]
        },
        "unmeasured": cut(result.unmeasured),
        "config_differences": cut(result.differences),
        "doubts": cut(other.cause for other in result.doubts if other != doubt),
        "block_enabled": review.policy.on_regression,
        "blocked": decision.refused,
        "force_bypassed": decision.overridden,
        "task_terms": terms_of(task.settings) if (task := review.request.task) else {},
        "checks": {
            name: {"status": report.status.value, "level": level, "findings": cut(report.findings)}
            for name, level, report in review.checks
        },
    }


def local_places(root: Path) -> re.Pattern[str]:
    checkouts = rf"{re.escape(str(scratch_root()))}.checkout-\w+-\d+.{re.escape(root.name)}"
    places = sorted({str(root), tempfile.gettempdir(), os.path.expanduser("~")} - {os.sep}, key=len, reverse=True)
    return re.compile(rf"(?<![\w/.])(?:{'|'.join([checkouts, *map(re.escape, places)])})(?![\w.])")
