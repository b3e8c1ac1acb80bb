// The page's one piece of state is `now`, in seconds of game time. Text from a replay only ever becomes text nodes.
const byId = (id) => document.getElementById(id);

function bytesOf(id) {
  const text = atob(byId(id).textContent), bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter((child) => child));
  return element;
}

// The index of the last item whose key is at most `value`, or -1.
function lastUpTo(items, value, key = (item) => item) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle + 1; else high = middle;
  }
  return low - 1;
}

const unpacked = new Blob([bytesOf("data")]).stream().pipeThrough(new DecompressionStream("gzip"));
const { rate, times, panels } = await new Response(unpacked).json();
const video = document.querySelector("video"), seek = byId("seek");
// Times are rounded in the data and in links, by far less than a frame.
const SLACK_S = 0.001;
const start = times[0], end = times.at(-1);
const timesOf = (frames) => [...new Set(panels.flatMap((panel) => frames(panel).map((frame) => frame / panel.fps)))]
  .filter((time) => time >= start - SLACK_S).sort((a, b) => a - b);
const decisionTimes = timesOf((panel) => panel.steps.map((step) => step.acted));
const eventTimes = timesOf((panel) => panel.events.map((event) => event.frame));
const place = (time) => `${100 * Math.min(Math.max((time - start) / (end - start || 1), 0), 1)}%`;
const marked = (parts) => parts.map(([text, added]) => (added ? make("mark", "", text) : text));
let now = start;

function optionRow(step, name, parts) {
  const share = step.probabilities?.[name], played = name === step.played;
  const figure = share === undefined ? (name === step.chosen ? "chosen" : "") : `${(100 * share).toFixed(1)}%`;
  const row = make("div", `option${played ? " played" : ""}${played && step.overridden ? " forced" : ""}`,
    make("span", "share", figure), make("b", "", name), " ", ...marked(parts));
  row.style.setProperty("--share", `${100 * (share ?? 0)}%`);
  return row;
}

function describe(panel, step, over) {
  const parts = [make("h3", "", panel.label, " ", make("span", "muted", panel.about.join(" · ")))];
  for (const [text, colour] of step?.badges ?? []) {
    parts.push(make("span", "badge", text));
    parts.at(-1).style.background = colour;
  }
  if (over) parts.push(make("p", "note trouble ending", `Over: ${panel.ending}.`));
  if (!step) return [...parts, make("p", "muted", "No answer has come yet.")];
  const landed = step.acted === step.frame ? "" : `, played at frame ${step.acted}`;
  parts.push(make("p", "muted when", `Asked at frame ${step.frame}${landed} · ${step.clock}`));
  parts.push(...step.notes.map((text) => make("p", "note", text)));
  parts.push(...step.troubles.map((text) => make("p", "note trouble", text)));
  if (!step.marked) return [...parts, make("p", "", `Nobody was asked. ${step.by === "human" ? "A person" : "Code"} played ${step.played}.`)];
  parts.push(make("p", "asked state", ...marked(step.marked.state)), make("p", "asked muted", ...marked(step.marked.instructions)));
  parts.push(...step.marked.options.map(([name, parts]) => optionRow(step, name, parts)));
  if (step.removed.length) parts.push(make("p", "", make("mark", "", `Code hid: ${step.removed.join(", ")}`)));
  const raw = make("details", "", make("summary", "", "The request as JSON"), make("pre", "", step.request));
  raw.open = Boolean(panel.card.querySelector("details")?.open);
  return [...parts, raw];
}

function show(time) {
  now = Math.min(Math.max(time, start), end);
  seek.value = now;
  byId("clock").textContent = `${now.toFixed(2)} s`;
  seek.setAttribute("aria-valuetext", `${now.toFixed(2)} seconds`);
  for (const panel of panels) {
    const frame = Math.round(now * panel.fps), index = lastUpTo(panel.steps, frame, (step) => step.acted);
    const over = frame >= panel.frames;
    panel.cursor.style.left = place(now);
    if (panel.shown === `${index} ${over}`) continue;
    panel.shown = `${index} ${over}`;
    const focused = panel.card.contains(document.activeElement);
    panel.card.replaceChildren(...describe(panel, panel.steps[index], over));
    if (focused) panel.card.querySelector("summary")?.focus({ preventScroll: true });
  }
}

// The first picture that is not before `time`, so that it already shows a decision that was made then.
function go(time) {
  video.pause();
  show(time);
  video.currentTime = (Math.min(lastUpTo(times, now - SLACK_S) + 1, times.length - 1) + 0.5) / rate;
}

function goAndLink(time) {
  go(time);
  // A notebook's frame has no address of its own to change.
  try { history.replaceState(null, "", `#t=${now.toFixed(3)}`); } catch {}
}

const after = (times) => times[lastUpTo(times, now + SLACK_S) + 1];
const actions = {
  play: () => (video.paused ? video.play() : video.pause()),
  back: () => goAndLink(decisionTimes[lastUpTo(decisionTimes, now - SLACK_S)] ?? start),
  on: () => goAndLink(after(decisionTimes) ?? end),
  event: () => eventTimes.length && goAndLink(after(eventTimes) ?? eventTimes[0]),
  first: () => goAndLink(start),
  last: () => goAndLink(end),
  link: async () => {
    goAndLink(now);
    const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    byId("link").textContent = copied ? "Copied" : "See address";
    setTimeout(() => (byId("link").textContent = "Copy link"), 1500);
  },
};
const KEYS = { " ": "play", ArrowLeft: "back", ArrowRight: "on", e: "event", E: "event", Home: "first", End: "last" };

function followLink() {
  const time = parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
  if (Number.isFinite(time)) go(time);
}

function followVideo() {
  if (video.paused) return;
  show(times[Math.min(Math.floor(video.currentTime * rate), times.length - 1)]);
  requestAnimationFrame(followVideo);
}

function addLane(panel) {
  const run = make("div", "run"), track = make("div", "track", run);
  run.style.width = place(panel.frames / panel.fps);
  for (const { frame, kind, text } of panel.events) {
    const title = `${text}, at ${(frame / panel.fps).toFixed(2)} s`;
    // There may be thousands, so the keyboard reaches them by "Next event" and not by Tab.
    const mark = Object.assign(make("button", `event ${kind}`), { title, ariaLabel: title, tabIndex: -1 });
    mark.style.left = place(frame / panel.fps);
    mark.onclick = (click) => { click.stopPropagation(); goAndLink(frame / panel.fps); };
    track.append(mark);
  }
  track.append((panel.cursor = make("div", "now")));
  track.onclick = (click) => {
    const box = track.getBoundingClientRect();
    goAndLink(start + ((click.clientX - box.left) / box.width) * (end - start));
  };
  byId("lanes").append(make("div", "lane", make("span", "", panel.label), track));
  byId("panels").append((panel.card = make("section", "card")));
}

panels.forEach(addLane);
Object.assign(seek, { min: start, max: end, oninput: () => go(seek.valueAsNumber), onchange: () => goAndLink(now) });
for (const name of ["play", "back", "on", "event", "link"]) byId(name).onclick = actions[name];
// A button that was clicked, and not reached by Tab, would otherwise take the next Space.
addEventListener("click", (click) => click.detail && click.target.closest("button")?.blur(), true);
byId("event").disabled = !eventTimes.length;
video.onclick = actions.play;
video.onplay = () => { byId("play").textContent = "Pause"; followVideo(); };
video.onpause = () => (byId("play").textContent = "Play");
video.onloadedmetadata = () => go(now);
// Browsers seek poorly in a data: address.
video.src = URL.createObjectURL(new Blob([bytesOf("movie")], { type: "video/mp4" }));
addEventListener("hashchange", followLink);
addEventListener("keydown", (press) => {
  const ownKey = press.key === " " && press.target.closest("button, summary, a");
  if (!KEYS[press.key] || ownKey || press.altKey || press.ctrlKey || press.metaKey) return;
  press.preventDefault();
  actions[KEYS[press.key]]();
});
show(start);
followLink();
