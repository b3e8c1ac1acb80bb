// The timeline under a card's picture: where code helped, and a mark for each event.
import { make, styled } from "./dom.js";

// A finger lands within this many pixels of what it means.
const REACH_PX = 16;

export class Track {
  #cursor = make("div", "now");

  // Times are in seconds of the game. `go` is called with the time that was tapped.
  constructor(element, { fps, events, stretches }, start, end, go) {
    this.place = (time) => Math.min(Math.max((time - start) / (end - start || 1), 0), 1);
    const at = (frame) => `${100 * this.place(frame / fps)}%`;
    const runs = stretches.map(([first, last, helped]) =>
      styled(make("div", helped ? "run helped" : "run"), { left: at(first), right: `calc(100% - ${at(last)})` }),
    );
    const marks = events.map(({ frame, kind, text }) => {
      const mark = styled(make("span", `event ${kind}`), { left: at(frame) });
      return Object.assign(mark, { title: `${text}, at ${(frame / fps).toFixed(2)} s` });
    });
    element.replaceChildren(...runs, ...marks, this.#cursor);
    element.classList.add("seekable");
    // Marks may lie on top of each other, so the nearest is found by its place, and not by which was hit.
    element.onclick = ({ clientX }) => {
      const box = element.getBoundingClientRect();
      const away = (time) => Math.abs(box.left + this.place(time) * box.width - clientX);
      const times = events.map((event) => event.frame / fps);
      const nearest = times.reduce((best, time) => (away(time) < away(best) ? time : best), times[0]);
      const tapped = start + ((clientX - box.left) / box.width) * (end - start);
      go(times.length && away(nearest) <= REACH_PX ? nearest : tapped);
    };
  }

  show(time) {
    this.#cursor.style.left = `${100 * this.place(time)}%`;
  }
}
