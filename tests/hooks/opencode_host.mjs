// Plays OpenCode for the installed plugin, and prints what the plugin asked of it.
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";

const source = readFileSync(".opencode/plugins/taskgate.js");
const { TaskgateGuard } = await import(`data:text/javascript;base64,${source.toString("base64")}`);
const calls = [];
const client = {
  session: {
    get: async ({ path }) => ({ data: { parentID: path.id === "child" ? "first" : undefined } }),
    promptAsync: async ({ path, body }) => calls.push([path.id, body.agent, body.parts[0].text]),
  },
  tui: { showToast: async ({ body }) => calls.push(["toast", body.variant, body.message]) },
};
const hooks = await TaskgateGuard({ client, directory: process.cwd() });

for (const [step, argument] of JSON.parse(process.argv[2])) {
  if (step === "shell") execSync(argument);
  else if (step === "message") await hooks["chat.message"]({ sessionID: argument, agent: "build" });
  else await hooks.event({ event: { type: `session.${step}`, properties: { sessionID: argument } } });
}
console.log(JSON.stringify(calls));
