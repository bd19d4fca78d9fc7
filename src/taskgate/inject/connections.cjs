// Loaded into each Node process of a checkout. Notes the servers and outside files that it meets, for project/checkout/connections.py.
const fs = require("fs");
const net = require("net");
const { delimiter, isAbsolute, sep } = require("path");

const { appendFileSync, statSync } = fs;
const log = process.env.TASKGATE_CONNECTIONS;
const folders = (process.env.TASKGATE_PRIVATE ?? "").split(delimiter); // the checkout comes first
const note = (kind, name) => {
  try {
    appendFileSync(log, `${kind}\t${name}\n`);
  } catch {} // a test may have taken away the right to write
};

// Runners keep caches outside the project, so only what the project's own code reads is noted.
function noteRead(path) {
  if (typeof path !== "string" || !isAbsolute(path) || folders.some((folder) => path.startsWith(folder + sep))) return;
  const caller = String(new Error().stack).split("\n")[3] ?? "";
  if (!caller.includes(folders[0]) || caller.includes("node_modules")) return;
  const status = statSync(path, { throwIfNoEntry: false });
  if (status?.isFile()) note("file", `${status.mtimeMs / 1000} ${path}`);
}

if (log) {
  for (const [owner, name] of [[fs, "readFileSync"], [fs, "readFile"], [fs, "createReadStream"], [fs.promises, "readFile"]]) {
    const read = owner[name];
    owner[name] = function (path) {
      noteRead(path);
      return read.apply(this, arguments);
    };
  }

  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...given) {
    const [first, second] = given.flat();
    const { path, host, port } = typeof first === "object" ? first : isNaN(first) ? { path: first } : { port: first };
    if (path) note("socket", path);
    else note("tcp", `${host ?? (typeof second === "string" ? second : "")}:${port}`);
    return connect.apply(this, given);
  };

  const emit = net.Server.prototype.emit;
  net.Server.prototype.emit = function (event, error) {
    if (event === "error" && error?.code === "EADDRINUSE") note("tcp", `:${error.port}`);
    return emit.apply(this, arguments);
  };
}
