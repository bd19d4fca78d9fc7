// Loaded into each Node process of a checkout. Notes the servers that it meets, for checkout/connections.py.
const { appendFileSync } = require("fs");
const net = require("net");

const log = process.env.TASKGATE_CONNECTIONS;
const note = (kind, name) => {
  try {
    appendFileSync(log, `${kind}\t${name}\n`);
  } catch {} // a test may have taken away the right to write
};

if (log) {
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
