"""Which coding agent runs this command, by the variables that agents set in their shells."""

import os

# None of these is set in a person's own terminal inside the same editor.
VARIABLES = {
    "CLAUDECODE": "claude",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "codex",
    "CURSOR_AGENT": "cursor",
    "GEMINI_CLI": "gemini",
    "COPILOT_CLI": "copilot",
    "OPENCODE": "opencode",
}
ANY_AGENT = "AI_AGENT"  # holds the agent's name


def running_agent() -> str | None:
    known = (agent for variable, agent in VARIABLES.items() if os.environ.get(variable))
    return next(known, None) or os.environ.get(ANY_AGENT, "").strip()[:40] or None
