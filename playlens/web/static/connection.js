// The socket: commands go out as JSON, and views come in as what has changed, followed by the new pictures.

const RETRY_MS = 700;
export const token = new URLSearchParams(location.search).get("token") ?? "";

async function unpack(buffer) {
  let offset = 4 + new DataView(buffer).getUint32(0);
  const view = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, offset - 4)));
  const decoding = view.pictures.map((length) => {
    offset += length;
    return length ? createImageBitmap(new Blob([new Uint8Array(buffer, offset - length, length)])) : null;
  });
  return { ...view, pictures: await Promise.all(decoding) };
}

export class Connection {
  #socket = null;
  #ended = false;

  // `show` draws a view, and `status` is told "open", "lost" or "refused".
  constructor(show, status) {
    Object.assign(this, { show, status });
    this.#open();
  }

  send(command) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(command));
  }

  end() {
    this.#ended = true;
    this.#socket.close();
  }

  #open() {
    const address = new URL(`socket${location.search}`, location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = Object.assign(new WebSocket(address), { binaryType: "arraybuffer" });
    let drawing = Promise.resolve();
    socket.onopen = () => this.status("open");
    socket.onmessage = ({ data }) => {
      const view = unpack(data);
      drawing = drawing.then(async () => this.show(await view)).catch(reportError);
      // A hidden tab gets no animation frames. It then asks for no more pictures, and the game goes on without it.
      drawing.then(() => requestAnimationFrame(() => socket.readyState === WebSocket.OPEN && socket.send("drawn")));
    };
    socket.onclose = () => drawing.then(() => this.#ended || this.#retry());
    this.#socket = socket;
  }

  async #retry() {
    // A socket does not say why it was refused, and the page's own address does.
    const answer = await fetch(location.href).catch(() => null);
    this.status(answer?.status === 403 ? "refused" : "lost");
    if (answer?.status !== 403) setTimeout(() => this.#open(), RETRY_MS);
  }
}
