// Loaded into each Node process of a test run. Notes what each test file reads, loads and runs, for js/traces.py.
// Each line of the log is [kind, test file, path, lines]. With no test file, the input is every test's.
"use strict";
const { AsyncLocalStorage } = require("async_hooks");
const children = require("child_process");
const { createHash } = require("crypto");
const fs = require("fs");
const Module = require("module");
const net = require("net");
const { fileURLToPath } = require("url");
const vm = require("vm");
const threads = require("worker_threads");

const { TASKGATE_TRACE: folder, TASKGATE_ROOT: root, TASKGATE_RUNNER: runner } = process.env;
const CHILD = "(child)"; // stands for the test file in a process that some test started
const inPackage = (names) => new RegExp(`[\\\\/]node_modules[\\\\/](${names})[\\\\/]`);
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^@\\/][^\\/]*/;
// A source map may place a comment on the last line of the function before it.
const COMMENT = /^\s*(\/\/|\/\*(?!.*\*\/\s*\S))/;
// It may place there what a compiler adds, too. So such a line counts only for the first code that is made of it.
const CLOSING = /^\s*}[\s,;]*$/;
const LATE_IMPORT = /(dynamic_import__|\bimport)\(/; // as Vite has compiled it, or as it was written
const QUERY = /(\?|%3F).*/;
const RUNNER = inPackage("jest(-[a-z0-9-]+)?|@jest|vite|vite-node|vitest|@vitest|tinypool|esbuild|source-map-support");
const POOL = inPackage("tinypool|vitest");
const VITEST = inPackage("vitest");
const TINYEXEC = inPackage("tinyexec");
const CRAWLER = inPackage("jest-haste-map");
const RELAY = new RegExp(`^node:(?!internal/modules)|${inPackage("graceful-fs").source}`);
const READS_UNSEEN = /^Internal Binding (sqlite|ffi|wasi)$/; // Node's own native code that opens files
const FILE_CALLS = {
  read: ["readFile", "open", "openAsBlob", "createReadStream", "copyFile"],
  probe: ["stat", "lstat", "exists", "access", "realpath", "readlink"],
  list: ["readdir", "opendir"],
  opaque: ["cp", "glob", "link"],
};

// Tests may replace any of these.
const { existsSync, openSync, writeSync, readFileSync, writeFileSync } = fs;
const realPath = fs.realpathSync.native;
const { getCompileCacheDir } = Module;
const { dirname, isAbsolute, resolve, sep } = require("path"); // `join` and `relative` call what may be replaced
const { cwd } = process;
const { now } = Date;
const { stringify, parse } = JSON;

const isChild = "TASKGATE_CHILD" in process.env;
const compiled = new Map(); // by file, each code that the runner made of it
const places = new Map();
const noted = new Set();
const globbing = new AsyncLocalStorage(); // holds the module whose globs Vite is expanding
const realFolders = new Map();
let test = isChild ? CHILD : "";
let isRunnerProcess = false; // as opposed to one that only starts it, such as cross-env
let hasWorkers = false;
let isNoting = false;
let log, coverage, vitestModules;
let since = now();

// Our own trouble must not fail a test. A file whose trace has a gap is never reused.
function quietly(action) {
  if (isNoting) return;
  isNoting = true;
  try {
    action();
  } catch {
    try {
      note("opaque", test);
    } catch {}
  } finally {
    isNoting = false;
  }
}

function note(...record) {
  const line = stringify(record) + "\n";
  if (noted.has(line)) return;
  noted.add(line);
  log = log || openSync(resolve(folder, `${process.pid}-${threads.threadId}.log`), "a");
  writeSync(log, line);
}

// Null outside the project, and for installed packages. A link in node_modules may lead back into the project.
function inProject(given) {
  if (!given || typeof given === "number" || given.fd !== undefined) return null;
  const name = String(given);
  const absolute = name.startsWith("file:") ? fileURLToPath(name) : resolve(isAbsolute(name) ? root : cwd(), name);
  if (!places.has(absolute)) places.set(absolute, placeOf(absolute));
  return places.get(absolute);
}

function placeOf(absolute) {
  const [real, home] = [absolute.replace(PACKAGE_FOLDER, realFolder) + sep, resolve(root) + sep];
  const start = real.slice(0, home.length);
  const parts = real.slice(home.length, -1).split(sep);
  const isInside = sep === "/" ? start === home : start.toLowerCase() === home.toLowerCase();
  return isInside && !parts.includes("node_modules") ? parts.join("/") : null;
}

// For a path outside the project, where a test may have made a link.
function throughLink(given) {
  try {
    return test && !String(given).includes("node_modules") ? inProject(realPath(given)) : null;
  } catch {
    return null;
  }
}

function realFolder(link) {
  if (!realFolders.has(link)) {
    realFolders.set(link, link);
    try {
      realFolders.set(link, realPath(link));
    } catch {} // there is no such package
  }
  return realFolders.get(link);
}

function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 12 });
  const { stack } = new Error();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  // V8 gives no frames while it is formatting another stack, as when a source map is read for an error.
  const files = Array.isArray(stack) ? stack.map((frame) => frame.getFileName()) : [];
  // In a checkout, connections.cjs stands between the caller and us.
  return files.filter((file) => file && dirname(file) !== __dirname && !RELAY.test(file));
}

const caller = () => callers()[0] || "";

// Jest gives each test file modules of its own. What was loaded outside of that, such as a compiler, serves them all.
const onBehalfOf = (by) => (runner === "jest" && !isChild && (by in require.cache || /^node:/.test(by)) ? "" : test);

function noteFile(kind, given, options) {
  const file = inProject(given) ?? throughLink(given);
  if (file === null) return;
  if (kind === "list" && globbing.getStore()) return note("glob", "", file, globbing.getStore());
  const by = caller();
  const isRunner = RUNNER.test(by);
  isRunnerProcess = isRunnerProcess || isRunner;
  const isStartUp = !hasWorkers && !coverage && !isChild;
  const isDiscovery = kind === "list" && isStartUp && by.includes("node_modules");
  if (CRAWLER.test(by)) return kind === "read" && note("crawl", "", file);
  if (isDiscovery) return;
  const owner = isRunner ? test : onBehalfOf(by);
  if (kind === "read" && isRunner) kind = isStartUp && runner === "vitest" ? "start-up" : "load";
  if (kind === "probe" && owner && !isRunner) kind = "read"; // a test may look at the size
  if (kind === "list" && !(options && options.recursive)) kind = "browse"; // a walk asks for each folder by itself
  note(kind, owner, file);
  try {
    const real = inProject(realPath(resolve(root, file)));
    if (real !== null) note(kind, owner, real);
  } catch {} // there is no such file
}

function noteProcess() {
  const by = caller();
  const owner = onBehalfOf(by);
  if (owner || (isRunnerProcess && !RUNNER.test(by))) note("opaque", owner);
}

function noteWorker() {
  hasWorkers = hasWorkers || POOL.test(caller());
  noteProcess();
}

// Vitest starts its type checker through tinyexec. That serves only the type tests, which are never reused.
function noteSpawn({ envPairs }) {
  const stack = callers();
  const isForVitest = TINYEXEC.test(stack[0]) && VITEST.test(stack.find((file) => !TINYEXEC.test(file)));
  if (isForVitest && !test) envPairs.push("TASKGATE_CHILD=");
  else noteWorker();
}

function watch(owner, name, listener) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, given) {
      quietly(() => listener.apply(self, given));
      return Reflect.apply(target, self, given);
    },
    construct(target, given, subclass) {
      quietly(() => listener(...given));
      return Reflect.construct(target, given, subclass);
    },
  });
}

// Resolvers try their paths in native code. So a test that got over a missing module may feel any new file.
function watchResolver(owner, name, importerOf) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, given) {
      try {
        return Reflect.apply(target, self, given);
      } catch (error) {
        quietly(() => test && inProject(importerOf(...given)) && note("list", test, ""));
        throw error;
      }
    },
  });
}

function watchInputs() {
  watchResolver(Module, "_resolveFilename", (_, parent) => parent && parent.filename);
  for (const [kind, names] of Object.entries(FILE_CALLS)) {
    for (const name of names) {
      const listener = (file, options) => noteFile(kind, file, options);
      watch(fs, name, listener);
      watch(fs, name + "Sync", listener);
      watch(fs.promises, name, listener);
    }
  }
  watch(children.ChildProcess.prototype, "spawn", noteSpawn);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) watch(children, name, noteProcess);
  watch(threads, "Worker", noteWorker);
  watch(process, "loadEnvFile", (file) => noteFile("read", file || ".env"));
  watch(process, "dlopen", () => test && note("opaque", test)); // native code reads files unseen

  // A server that the test did not start itself may be running the project's code.
  const ports = new Set();
  watch(net.Server.prototype, "address", function () {
    const address = {};
    if (this._handle && this._handle.getsockname) this._handle.getsockname(address);
    ports.add(address.port);
  });
  watch(net.Server.prototype, "listen", (port) => ports.add(Number(port)));
  watch(net.Socket.prototype, "connect", (...given) => {
    const [first] = given.flat();
    const port = Number(typeof first === "object" ? first.port : first);
    if (test && !(port && ports.has(port))) note("opaque", test);
  });
  Module.syncBuiltinESMExports();
}

// A session in the same thread answers at once.
function ask(session, method, parameters) {
  let answer, failure;
  session.post(method, parameters, (error, result) => ([failure, answer] = [error, result]));
  if (failure) throw failure;
  return answer;
}

function connect() {
  const session = new (require("inspector").Session)();
  session.connect();
  return session;
}

function scriptFile(name) {
  const url = String(name).replace(QUERY, "");
  return url.startsWith("file:") || isAbsolute(url) ? inProject(url) : null;
}

// Calls `visit` for each of the project's scripts that V8 holds in this thread. This is slow, and empties V8's cache.
function eachScript(visit) {
  const session = connect();
  const urls = [];
  session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
  ask(session, "Debugger.enable");
  session.disconnect();
  for (const file of urls.map(scriptFile)) if (file) visit(file);
}

// Coverage counts by offsets in the code that the runner compiled, so that code is kept.
function watchCompiler() {
  const keep = (source, ...rest) => {
    const options = rest[rest.length - 1] || {};
    const file = scriptFile(typeof options === "string" ? options : options.filename || options.identifier);
    const known = compiled.get(file) || [];
    if (!file || known.some((each) => each.source === source)) return;
    compiled.set(file, [...known, { source, mapText: mapBeside(options.filename, source) }]);
  };
  for (const name of ["Script", "SourceTextModule", "compileFunction", "runInThisContext", "runInContext"]) {
    watch(vm, name, keep);
  }
}

// Vitest 5 keeps a module's source map beside its code.
function mapBeside(id, source) {
  const { code, sourceMap } = (vitestModules && (vitestModules.getModuleById(id) || {}).meta) || {};
  return typeof sourceMap === "string" && source.includes(code) ? sourceMap : "";
}

function mapInside(source) {
  const encoded = /^\S*?=data:\S*?base64,(\S*)/.exec(source.slice(source.lastIndexOf("//# sourceMappingURL=") + 4));
  return encoded ? Buffer.from(encoded[1], "base64").toString() : "";
}

const textOf = (file) => readFileSync(resolve(root, file), "utf8").replace(/^\uFEFF/, "");

// Where each line of a script starts, and which line of the file it was made from. Empty if that is not known.
function lineTable(file, { source, mapText }) {
  const text = textOf(file);
  const payload = parse(mapText || mapInside(source) || "null");
  const isOwnMap = payload && payload.sources && payload.sources.length === 1;
  const original = isOwnMap && payload.sourcesContent && payload.sourcesContent[0];
  const map = original && original.replace(/^\uFEFF/, "") === text && new Module.SourceMap(payload);
  const at = source.indexOf(text);
  if (!map && (at < 0 || source.lastIndexOf("\n", at - 1) >= 0 && at > 0)) return [];
  const [table, taken, originals] = [[], new Set(), text.split("\n")];
  let offset = 0;
  source.split("\n").forEach((line, number) => {
    const column = line.search(/\S/);
    const entry = map ? map.findEntry(number, column) : { generatedLine: number, originalLine: number };
    // A runner's wrapper shares the first line.
    const isMapped = number && column >= 0 && entry.generatedLine === number;
    if (isMapped && !COMMENT.test(line) && !taken.has(entry.originalLine)) {
      table.push([offset + column, entry.originalLine]);
      if (CLOSING.test(originals[entry.originalLine])) taken.add(entry.originalLine);
    }
    offset += line.length + 1;
  });
  return table;
}

function sharedFile(ending, name, text) {
  return resolve(folder, `${createHash("sha256").update(name).update(text).digest("hex")}.${ending}`);
}

// Each test file compiles the same modules again, so the workers share the tables.
function sharedTable(file, code) {
  const saved = sharedFile("lines", file, code.source);
  try {
    return parse(readFileSync(saved, "utf8"));
  } catch {
    const table = lineTable(file, code);
    writeFileSync(saved, stringify(table));
    return table;
  }
}

// A character for each line. 0: its function was never called. 1: it was, but the line did not run. 2: it ran.
function linesRun(table, functions) {
  const states = new Uint8Array(table.length).fill(2);
  const indexOf = (offset) => {
    let [low, high] = [0, table.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (table[middle][0] < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  for (const { ranges } of functions) {
    for (const { startOffset, endOffset, count } of ranges) {
      states.fill(count ? 2 : ranges[0].count ? 1 : 0, indexOf(startOffset), indexOf(endOffset));
    }
  }
  const lines = [];
  table.forEach(([, line], index) => (lines[line] = Math.max(lines[line] || 0, states[index])));
  return Array.from(lines, (state) => (state === undefined ? " " : state)).join("");
}

// What a worker loaded before its first test file, as for a custom environment. Workers of one kind load the same.
function noteStartUp(kind) {
  const mark = kind && sharedFile("start-up", process.env.TASKGATE_STREAM, kind);
  if (mark && existsSync(mark)) return;
  eachScript((loaded) => note("read", "", loaded));
  if (mark) writeFileSync(mark, "");
}

function startCoverage(kindOfWorker) {
  noteStartUp(kindOfWorker);
  process.env.TASKGATE_CHILD = "";
  coverage = connect();
  ask(coverage, "Profiler.enable");
  ask(coverage, "Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

// V8's counts cannot be trusted for code that comes from Node's compile cache.
const loadedByNode = (file) => (getCompileCacheDir && getCompileCacheDir() ? [] : [{ source: textOf(file) }]);

// A script's first range is all of it, unless it was loaded before this test file. Its length tells which code it is.
function noteScript(file, functions) {
  const [{ startOffset, endOffset }] = functions[0].ranges;
  const withLength = (codes) => codes.filter(({ source }) => startOffset === 0 && source.length === endOffset);
  let codes = withLength(compiled.get(file) || []);
  if (!codes.length && runner === "vitest") codes = withLength(loadedByNode(file));
  else if (!codes.length && (startOffset === 0 || !compiled.has(file))) return note("read", "", file); // for Jest
  // No resolver that we can watch tells of an `import()` that failed and was caught.
  if (codes.some(({ source }) => LATE_IMPORT.test(source))) note("list", test, "");
  if (codes.length !== 1) return note("module", test, file, "");
  codes[0].table = codes[0].table || sharedTable(file, codes[0]);
  note("module", test, file, linesRun(codes[0].table, functions));
}

function noteCoverage() {
  for (const { url, functions } of ask(coverage, "Profiler.takePreciseCoverage").result) {
    const file = scriptFile(url);
    if (file && QUERY.test(url)) note("read", test, file); // `?raw` makes data of its comments
    if (file) noteScript(file, functions);
  }
}

function endTest() {
  noteCoverage();
  if (process.moduleLoadList.some((name) => READS_UNSEEN.test(name))) note("opaque", test);
  note("end", test, "", `${now() - since} ${Math.random()}`);
  since = now();
}

// Jest hands each test file to its `testRunner` module.
function watchJest() {
  const load = Module._load;
  let hasResolver = false;
  Module._load = function (request) {
    if (request === "jest-resolve" && !hasResolver) {
      hasResolver = true;
      const loaded = load.apply(this, arguments);
      quietly(() => watchResolver((loaded.default || loaded).prototype, "resolveModule", (from) => from));
    }
    if (!/jest-(circus[\\/](build[\\/])?runner|jasmine2[\\/]build[\\/]index)\.js$/.test(request)) {
      return load.apply(this, arguments);
    }
    if (!coverage) quietly(startCoverage);
    const loaded = load.apply(this, arguments);
    return async (...given) => {
      test = inProject(given[4]) || "";
      try {
        return await (loaded.default || loaded)(...given);
      } finally {
        quietly(endTest);
        test = "";
      }
    };
  };
}

// For vitest_setup.mjs. Returns what to call when the file's last hook has run.
function beginVitest({ filepath, evaluatedModules, onCleanup, ctx }) {
  test = inProject(filepath) || "";
  vitestModules = evaluatedModules;
  quietly(() => {
    if (coverage) return note("opaque", test); // it may find modules that an earlier file loaded
    const { pool, projectName, environment } = ctx || {};
    startCoverage(environment && environment.name && stringify([pool, projectName, environment]));
  });
  if (onCleanup) onCleanup(() => quietly(noteCoverage)); // a file's fixtures and `aroundAll` end after its hooks
  return () => quietly(endTest);
}

// For vitest_reporter.mjs. What Vite lists for a module's globs concerns only the tests that load that module.
function watchGlobs(plugin) {
  const [owner, name] = plugin.transform.handler ? [plugin.transform, "handler"] : [plugin, "transform"];
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, given) =>
      globbing.run(inProject(given[1].replace(/\?.*/, "")), () => Reflect.apply(target, self, given)),
  });
}

// For what native code reads on behalf of the whole process.
function noteRead(given) {
  quietly(() => {
    const file = inProject(given);
    if (file) note("read", test, file);
  });
}

function noteEnvFiles() {
  process.execArgv.forEach((word, index, words) => {
    const flag = /^--env-file(?:-if-exists)?(?:=(.*))?$/.exec(word);
    if (flag) noteRead(flag[1] || words[index + 1]);
  });
}

if (folder) {
  noteEnvFiles();
  if (!isChild) watchCompiler();
  watchInputs();
  if (runner === "jest" && !isChild) watchJest();
  if (runner === "vitest" && !isChild) process[Symbol.for("taskgate.begin")] = beginVitest;
  if (runner === "vitest" && !isChild) process[Symbol.for("taskgate.globs")] = watchGlobs;
  if (runner === "vitest" && !isChild) process[Symbol.for("taskgate.read")] = noteRead;
  const { options } = threads.workerData || {};
  if (runner === "ava" && options && options.file) quietly(() => note("ava", "", inProject(options.file) || ""));
  process.on("exit", () => coverage || quietly(() => eachScript((file) => note("read", test, file))));
}
