// In a report, a tap on a score or on its dot shows the command that plays that game.
import { enableCopying, make } from "./dom.js";

function choose(score) {
  const list = score.closest(".scores");
  for (const other of list.querySelectorAll("[aria-pressed]")) other.ariaPressed = String(other === score);
  const { command } = score.dataset;
  const line = command && make("div", "command", make("pre", "", command), make("button", "copy", "Copy"));
  list
    .querySelector(".chosen")
    .replaceChildren(make("p", "", score.ariaLabel, command && ". To watch it:"), line || "");
  list.open = true;
}

addEventListener("click", ({ target, clientX, clientY }) => {
  const [score, plot] = [target.closest("button.score"), target.closest(".dots")];
  if (score) choose(score);
  if (!plot) return;
  // Dots are small and lie on each other, so the nearest one is taken.
  const away = [...plot.querySelectorAll("circle")].map((dot) => {
    const box = dot.getBoundingClientRect();
    return Math.hypot(box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY);
  });
  choose(plot.closest(".strip").querySelectorAll("button.score")[away.indexOf(Math.min(...away))]);
});
enableCopying();
