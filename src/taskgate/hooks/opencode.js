// Written by `taskgate hooks install --agent opencode`, which also replaces it.
// OpenCode lets no plugin refuse a finish. So this waits until the session is idle, and prompts it again.
import { execFile } from "node:child_process";

const COMMAND = ["taskgate"];

export const TaskgateGuard = async ({ client, directory }) => {
  const sessions = new Map(); // of the user. A sub-agent's work is judged when its parent finishes

  const ask = (hook, given) =>
    new Promise((resolve) => {
      const words = [...COMMAND.slice(1), "hook", hook, "--agent", "opencode"];
      const child = execFile(COMMAND[0], words, { cwd: directory }, (error, output) => {
        const failed = { systemMessage: `taskgate could not run, so this work is NOT verified: ${error?.message}` };
        resolve(error ? failed : JSON.parse(output || "{}"));
      });
      child.stdin.on("error", () => {}); // reported above
      child.stdin.end(JSON.stringify({ cwd: directory, ...given }));
    });

  const tell = async ({ systemMessage: message }) => {
    if (message) await client.tui.showToast({ body: { message, variant: "warning", duration: 30000 } });
  };

  return {
    // Awaited before the model sees the message, so the tree is noted before any edit.
    "chat.message": async ({ sessionID: id, agent, model }) => {
      if (!sessions.has(id)) {
        if ((await client.session.get({ path: { id } })).data?.parentID) return;
        await tell(await ask("agent-start", { session_id: id }));
      }
      sessions.set(id, { agent, model, status: "completed", isDue: true });
    },
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      const turn = sessions.get(id);
      if (turn && event.type === "session.error") {
        if (event.properties.error?.name !== "ContextOverflowError") turn.status = "aborted"; // that one it retries
      } else if (turn?.isDue && event.type === "session.idle") {
        turn.isDue = false;
        const answer = await ask("agent-stop", { session_id: id, status: turn.status });
        await tell(answer);
        const isStillIdle = sessions.get(id) === turn && turn.status === "completed";
        if (answer.reason && isStillIdle) {
          const body = { agent: turn.agent, model: turn.model, parts: [{ type: "text", text: answer.reason }] };
          await client.session.promptAsync({ path: { id }, body });
        }
      }
    },
  };
};
