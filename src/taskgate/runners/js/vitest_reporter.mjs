// Writes each file's results as they come. Read by stream.py. Hooks of Vitest 1 and 2 stand beside their successors.
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const SETUP = fileURLToPath(new URL("vitest_setup.mjs", import.meta.url));
const stream = process.env.TASKGATE_STREAM;
const say = (record) => appendFileSync(stream, JSON.stringify(record) + "\n");
// A file may be both run and type-checked, each with results of its own.
const isTypeCheck = (file) => file.meta?.typecheck || file.pool === "typescript";
const projectOf = (file) => [file.projectName, isTypeCheck(file) && "types"].filter(Boolean).join(" ");
const where = (file) => ({ file: file.filepath, project: projectOf(file) });
const viteConfig = (owner) => (owner.vite ?? owner.server).config;
const text = (errors) => (errors ?? []).map((error) => `${error.name ?? "Error"}: ${error.message ?? error}`).join("\n");

function result(test, name) {
  const state = test.result?.state;
  const isLeftOut = state === "skip" || state === "todo" || test.mode === "skip" || test.mode === "todo";
  const ended = { fail: "failed", pass: test.fails ? "skipped" : "passed" }[state];
  return {
    name,
    status: ended ?? (isLeftOut ? "skipped" : "unfinished"),
    message: state === "fail" ? text(test.result.errors) : "",
    flaky: state === "pass" && test.result.retryCount > 0,
  };
}

// A suite's own error belongs to its tests if it kept them all from running, and else to the file.
function results(suite, path, errors) {
  const tests = suite.tasks.flatMap((task) => {
    const name = [...path, task.name];
    return task.tasks ? results(task, name, errors) : [result(task, name)];
  });
  const message = text(suite.result?.errors);
  if (message && tests.length && !tests.some(({ status }) => status === "passed" || status === "failed")) {
    return tests.map((test) => ({ ...test, status: "failed", message }));
  }
  if (message) errors.push(message);
  return tests;
}

export default class {
  done = new Set();

  onInit(vitest) {
    // A snapshot that is missing must fail, not be written.
    vitest.config.snapshotOptions.updateSnapshot = "none";
    // As `vitest related` does, which would take the script's own filters for changed files.
    const related = JSON.parse(process.env.TASKGATE_LIST || "[]");
    if (related.length) vitest.config.related = related.map((file) => file.replaceAll("\\", "/"));
    // A checkout's packages may be links to private copies, and Vite refuses files outside the project.
    const packages = JSON.parse(process.env.TASKGATE_PACKAGES || "[]");
    // Vite 8 bundles a configuration and its imports in native code.
    for (const { configFileDependencies } of [vitest, ...vitest.projects].map(viteConfig)) {
      configFileDependencies?.forEach((file) => process[Symbol.for("taskgate.read")]?.(file));
    }
    for (const project of vitest.projects) {
      const { server, plugins } = viteConfig(project);
      server.fs.allow.push(...packages, SETUP);
      const globber = plugins.find(({ name }) => name === "vite:import-glob");
      if (globber?.transform) process[Symbol.for("taskgate.globs")]?.(globber);
      if (process.env.TASKGATE_TRACE && !project.config.browser?.enabled) project.config.setupFiles.unshift(SETUP);
    }
  }

  onTestRunStart(specifications) {
    this.onPathsCollected(specifications.map(({ moduleId }) => moduleId));
  }

  onPathsCollected(files) {
    if (!process.env.TASKGATE_LIST) return;
    say({ event: "listed", files });
    process.exit(0);
  }

  onTestModuleQueued({ task }) {
    say({ ...where(task), event: "started" });
  }

  onTestModuleEnd({ task: file }) {
    const errors = [];
    const tests = results(file, [], errors);
    const hasEnded = ["pass", "fail", "skip", "todo"].includes(file.result?.state ?? file.mode);
    if (this.done.has(file.id) || !hasEnded || tests.some(({ status }) => status === "unfinished")) return;
    this.done.add(file.id);
    say({ ...where(file), event: "done", tests, error: errors.join("\n") });
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map(({ task }) => task), errors);
  }

  onFinished(files = [], errors = []) {
    files.forEach((task) => this.onTestModuleEnd({ task }));
    errors.forEach((error) => say({ event: "uncaught", file: error.VITEST_TEST_PATH, error: text([error]) }));
    say({ event: "ended" });
  }
}
