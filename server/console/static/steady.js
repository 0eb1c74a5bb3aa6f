// A click that was aimed at one button must not land on another that has just taken its place.
import { all } from "./dom.js";

const SETTLE_MS = 700;

/** @type {Map<string, {place: string, since: number}>} */
let buttons = new Map();

/** @param {HTMLElement} button */
function meaningOf(button) {
  const form = button.closest("form");
  const hidden = form ? all("input[type=hidden]", form).map((input) => input.getAttribute("value")) : [];
  return [button.id, ...hidden].join("\n");
}

/** Notes the buttons that are new, have moved, or now stand for something else. */
export function noteButtons() {
  const before = buttons;
  buttons = new Map();
  for (const button of all("main form[method=post] button")) {
    const box = button.getBoundingClientRect();
    const place = `${Math.round(box.left + scrollX)},${Math.round(box.top + scrollY)}`;
    const meaning = meaningOf(button);
    const known = before.get(meaning);
    buttons.set(meaning, known?.place === place ? known : { place, since: performance.now() });
  }
}

/** @param {HTMLElement} button */
export function isSteady(button) {
  return performance.now() - (buttons.get(meaningOf(button))?.since ?? -Infinity) > SETTLE_MS;
}
