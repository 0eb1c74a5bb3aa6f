// The review's keys. A key presses a button of the picked call or of the open group, and only one that is on the screen.
import { all, isOnScreen, say } from "./dom.js";
import { press } from "./forms.js";

const pickedCall = () => document.activeElement?.closest(".call") ?? null;

/** @param {HTMLElement | undefined} call */
function pick(call) {
  call?.focus({ preventScroll: true });
  call?.scrollIntoView({ block: "nearest" });
}

/** @param {number} step */
function moveCall(step) {
  const calls = all(".call");
  const at = calls.findIndex((call) => call === pickedCall());
  pick(at < 0 ? (calls.find(isOnScreen) ?? calls[0]) : calls[at + step]);
}

/** @param {number} step */
function moveGroup(step) {
  const groups = all(".group");
  groups[groups.findIndex((group) => group.hasAttribute("aria-current")) + step]?.click();
}

/** @param {string} key */
async function pressOnCall(key) {
  const call = pickedCall();
  const button = call?.querySelector(`[data-key="${key}"]`);
  if (!call || !(button instanceof HTMLButtonElement) || !isOnScreen(call)) {
    say("Pick a call on the screen first, with n or p.", "notice");
    return;
  }
  const next = call.nextElementSibling?.id;
  if ((await press(button)) && key !== "r") {
    const calls = all(".call");
    pick(calls.find((other) => other.id === next) ?? calls.find((other) => other.id === call.id));
  }
}

/** @param {string} key */
function pressOnGroup(key) {
  const button = document.querySelector(`[data-key="${key}"]`);
  if (button instanceof HTMLButtonElement && isOnScreen(button)) void press(button);
  else say("The group's buttons are not on the screen, so nothing was labelled.", "notice");
}

function undo() {
  const button = document.querySelector("[data-undo]");
  if (button instanceof HTMLButtonElement) void press(button);
}

/** @type {Record<string, (key: string) => unknown>} */
const keys = {
  j: () => moveGroup(1), k: () => moveGroup(-1), n: () => moveCall(1), p: () => moveCall(-1),
  b: pressOnCall, h: pressOnCall, r: pressOnCall, B: pressOnGroup, H: pressOnGroup, u: undo,
  "/": () => document.getElementById("search")?.focus(),
};

export function handleKeys() {
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.closest("input, select, dialog[open]");
    const combined = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || combined || event.repeat || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]?.(event.key);
  });
}
