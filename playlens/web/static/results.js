// The scoreboard, and the files that have been saved.
import { token } from "./connection.js";
import { byId, make, styled } from "./dom.js";

export function showScores(rows) {
  const [low, high] = [Math.min(0, ...rows.map((row) => row.mean)), Math.max(...rows.map((row) => row.mean))];
  const line = (row) => {
    const badges = row.badges.map(([text, colour]) => styled(make("span", "badge", text), { "--colour": colour }));
    const stopped = row.stopped.length && `stopped early at ${row.stopped.join(", ")}`;
    const games = [row.finished.join(", "), stopped, row.clock].filter(Boolean).join(" · ");
    const count = `${row.games} ${row.games === 1 ? "game" : "games"}`;
    return make(
      "div",
      row.helped ? "result helped" : "result",
      make("div", "badges", make("b", "", row.name), ...badges),
      make("div", "figure", make("b", "", row.meanWords), make("small", "", count)),
      styled(make("div", "length"), { width: `${Math.max((100 * (row.mean - low)) / (high - low || 1), 1)}%` }),
      make("small", "muted", games),
    );
  };
  byId("no-scores").hidden = rows.length > 0;
  byId("scores").replaceChildren(...rows.toSorted((a, b) => b.mean - a.mean).map(line));
}

export function showSaved({ ready, busy, files, failure }) {
  for (const button of document.querySelectorAll("[data-do=save]")) button.disabled = !ready || busy;
  byId("saving").textContent = busy ? "Saving…" : failure;
  const link = (name) =>
    Object.assign(make("a", "", name), {
      download: name,
      href: `files/${encodeURIComponent(name)}?token=${encodeURIComponent(token)}`,
    });
  byId("files").replaceChildren(...files.toReversed().map((name) => make("li", "", link(name))));
}
