// Runs first in a demo's own Node: its fetch, http and https reach the audit's server in place of some hosts.
const server = process.env.PLAYLENS_URL;
const hosts = (process.env.PLAYLENS_REDIRECT || "").split(" ");
const usual = globalThis.fetch;

const isNamed = (host, port) => hosts.includes(host) || hosts.includes(`${host}:${port}`);

for (const { Agent } of server ? [require("http"), require("https")] : []) {
  const connect = Agent.prototype.createConnection;
  Agent.prototype.createConnection = function (options, ...rest) {
    if (!isNamed(options?.host, options?.port)) return connect.call(this, options, ...rest);
    const ours = new URL(server);
    return require("net").connect(ours.port, ours.hostname);
  };
}

if (server && usual) {
  globalThis.fetch = async function (input, options) {
    const isRequest = input instanceof Request;
    const address = isRequest ? input.url : String(input);
    const url = URL.canParse(address) && new URL(address);
    const port = url && (url.port || (url.protocol === "https:" ? 443 : 80));
    if (!url || !isNamed(url.hostname, port)) {
      return usual.call(this, input, options);
    }
    const ours = server + url.pathname + url.search;
    return usual.call(this, isRequest ? new Request(ours, input) : ours, options);
  };
}
