// Runs first in a demo's own Node: its fetch reaches the audit's server in place of some hosts.
const server = process.env.PLAYLENS_URL;
const hosts = (process.env.PLAYLENS_REDIRECT || "").split(" ");
const usual = globalThis.fetch;

if (server && usual) {
  globalThis.fetch = async function (input, options) {
    const isRequest = input instanceof Request;
    const address = isRequest ? input.url : String(input);
    const url = URL.canParse(address) && new URL(address);
    const port = url && (url.port || (url.protocol === "https:" ? 443 : 80));
    if (!url || !(hosts.includes(url.hostname) || hosts.includes(`${url.hostname}:${port}`))) {
      return usual.call(this, input, options);
    }
    const ours = server + url.pathname + url.search;
    return usual.call(this, isRequest ? new Request(ours, input) : ours, options);
  };
}
