// The workbench: the words of the paused scene in boxes, and the agent's answer in those words beside the old one.
import { percent } from "./cards.js";
import { byId, make, styled } from "./dom.js";

// Typing rests this long before its words are tried.
const TRY_AFTER_MS = 450;
const MOST_ROWS = 12;

function shareCell(answer, name, className) {
  if (!answer?.shares) return make("td", "muted", answer?.waiting ? "…" : "");
  const shares = new Map(answer.shares);
  const likeliest = shares.size && shares.get(name) === Math.max(...shares.values());
  const bar = make(
    "div",
    `bar ${className}${likeliest ? " chosen" : ""}`,
    make("span", "share", percent(shares.get(name) ?? 0)),
  );
  return make("td", "", styled(bar, { "--share": percent(shares.get(name) ?? 0, 1) }));
}

export class Workbench {
  #state = null;
  #timer = null;
  // Whether the boxes hold words that have not been tried yet.
  #untried = false;

  constructor(send) {
    this.send = send;
    byId("workbench").addEventListener("input", () => this.#typed());
    byId("try").onclick = () => this.#try();
    byId("play-on").onclick = () => send({ do: "words", words: this.#words() });
    byId("usual").onclick = () => {
      this.#fill(this.#state.scene.usual);
      this.#typed();
    };
  }

  show(state, players) {
    const before = this.#state;
    this.#state = state;
    byId("workbench").hidden = !state;
    if (!state) return;
    const { scene, lane, saving } = state;
    const buttons = () => [...byId("workbench").querySelectorAll("button")];
    const focused = buttons().indexOf(document.activeElement);
    // What a person has typed stays through steps, until another lane is chosen.
    const sameLane = before?.lane === lane;
    const moved = JSON.stringify(before?.scene) !== JSON.stringify(scene);
    if (!sameLane || moved) this.#fill(scene.words, sameLane && this.edited ? this.#words() : null);
    if (moved && sameLane && this.edited) this.#typed();
    if (!sameLane) this.edited = false;
    byId("bench-frame").textContent = `that ${players[lane].name} got at frame ${scene.frame}`;
    byId("bench-says").textContent = saving
      ? "Play another move here, or change the words and play on. The replay says that it is a branch."
      : "Change the words, and see what the agent answers for this very scene. Words of your own count as help.";
    const laneButton = (index) =>
      Object.assign(make("button", index === lane ? "primary" : "", `Lane ${index + 1}`), {
        onclick: () => this.send({ do: "bench", lane: index }),
      });
    byId("bench-lanes").replaceChildren(...(state.lanes.length > 1 ? state.lanes.map(laneButton) : []));
    byId("play-on").textContent = state.over ? "Play again with these words" : "Play on with these words";
    byId("try").hidden = !state.paid;
    this.#showAnswers(state);
    // The buttons are made anew, and the keyboard must not lose its place among them.
    if (focused >= 0) buttons()[focused]?.focus({ preventScroll: true });
    for (const name of ["request", "flags"]) byId(name).textContent = state[name];
    byId("variables").textContent = scene.variables;
    byId("flagged").hidden = !state.flags;
    this.#offerTemplate(state.template);
    // Words that were typed while the agent was still answering.
    if (this.#untried && !this.#timer && !state.paid && !state.after?.waiting) this.#try();
  }

  #showAnswers({ scene, before, after, mistake, saving }) {
    const [was, now] = [new Map(before.shares), new Map(after?.shares)];
    const weight = (name) => Math.max(was.get(name) ?? 0, now.get(name) ?? 0) + Number(saving?.includes(name) ?? 0);
    const names = scene.words.options.map(([name]) => name);
    const shown = names.length > MOST_ROWS ? names.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_ROWS) : names;
    const move = (name) => {
      if (!saving) return name;
      const button = make("button", "", `Play ${name}`, saving.includes(name) && make("small", "", "survives"));
      return Object.assign(button, { onclick: () => this.send({ do: "branch", name, words: this.#words() }) });
    };
    const row = (name) =>
      make("tr", "", make("th", "", move(name)), shareCell(before, name, ""), shareCell(after, name, "typed"));
    byId("compared").tBodies[0].replaceChildren(...shown.map(row));
    const trouble = mistake || after?.error || before.error;
    Object.assign(byId("mistake"), { hidden: !trouble, textContent: trouble ?? "" });
  }

  #offerTemplate(template) {
    const link = Object.assign(byId("template-file"), { hidden: !template });
    if (template)
      Object.assign(link, {
        download: template[0],
        href: `data:text/plain;charset=utf-8,${encodeURIComponent(template[1])}`,
      });
  }

  #fill({ goal, options, template }, typed = null) {
    const kept = new Map(typed?.options);
    byId("goal").value = typed?.goal ?? goal;
    byId("template").value = typed?.template ?? template;
    const box = ([name, text]) =>
      make(
        "label",
        "",
        make("b", "", name),
        Object.assign(make("input", ""), { name, value: kept.get(name) ?? text, maxLength: 500 }),
      );
    byId("described").replaceChildren(...options.map(box));
  }

  #words() {
    const options = [...byId("described").querySelectorAll("input")].map(({ name, value }) => [name, value]);
    return { goal: byId("goal").value, options, template: byId("template").value };
  }

  // An agent that is paid for is asked only when the button is pressed.
  #typed() {
    this.edited = this.#untried = true;
    clearTimeout(this.#timer);
    this.#timer = this.#state.paid ? null : setTimeout(() => this.#try(), TRY_AFTER_MS);
  }

  #try() {
    this.#timer = null;
    if (!this.#state || this.#state.after?.waiting) return;
    this.#untried = false;
    this.send({ do: "try", words: this.#words() });
  }
}
