// Preloaded into Node programs under test, which would otherwise listen on every interface.
const net = require("node:net");
const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (where, ...rest) {
  const port = typeof where === "object" ? where?.port : where;
  if (!/^\d+$/.test(String(port))) return listen.call(this, where, ...rest);
  // Naming a host would bind only after a look-up, and callers read `address()` straight away.
  const socket = net._createServerHandle("127.0.0.1", Number(port), 4);
  if (typeof socket === "number") throw new Error(`Cannot listen on 127.0.0.1:${port} (error ${socket})`);
  return listen.call(this, socket, ...rest.filter((argument) => typeof argument === "function"));
};
