// The review's keys. Each takes effect in its turn, and only on a call or a group that was on the screen when it was pressed.
import { all, hint, isOnScreen } from "./dom.js";
import { press } from "./forms.js";
import { keepAhead, pick, showTopOfGroup, visit } from "./places.js";
import { allDone, inTurn } from "./queue.js";

/** @typedef {{key: string, calls: string[], group: string | undefined}} Stroke A key, and what was on the screen. */

const pickedCall = () => all(".call").find((call) => call.contains(document.activeElement));
const groupOnScreen = () => (all("#all-benign").some(isOnScreen) ? all(".group[aria-current]")[0]?.id : undefined);

/** The fetch of further calls, while it lasts. @type {Promise<void> | undefined} */
let fetching;
/** Counts the labels that could not be saved. */
let failures = 0;

/**
 * Picks the call that is a step away from another, and reports whether there is one.
 * @param {string} id
 * @param {number} step
 */
async function pickBeside(id, step) {
  const beside = () => {
    const calls = all(".call");
    const at = calls.findIndex((call) => call.id === id);
    return at < 0 ? undefined : calls[at + step];
  };
  const fetchAhead = (/** @type {HTMLElement | undefined} */ call) => {
    if (call && step > 0) fetching ??= keepAhead(call).finally(() => { fetching = undefined; });
  };
  if (!beside()) {
    fetchAhead(pickedCall());
    await fetching;
  }
  const next = beside();
  pick(next);
  fetchAhead(next);
  return Boolean(next);
}

/** @param {number} step */
async function moveCall(step) {
  const picked = pickedCall();
  if (picked) return pickBeside(picked.id, step);
  const shown = all(".call").filter(isOnScreen);
  const firstOpen = shown.find((call) => !call.querySelector(".pill.benign, .pill.harmful"));
  return pick((step > 0 ? (firstOpen ?? shown[0]) : shown.at(-1)) ?? all(".call")[0]);
}

/** @param {number} step */
function moveGroup(step) {
  return inTurn(async () => {
    const groups = all(".group");
    const next = groups[groups.findIndex((group) => group.hasAttribute("aria-current")) + step];
    if (next instanceof HTMLAnchorElement) await visit(next.href);
  });
}

/** @param {Stroke} stroke */
function buttonOfCall({ key, calls }) {
  const call = pickedCall();
  const button = call?.querySelector(`[data-key="${key}"]`);
  if (call && calls.includes(call.id) && button instanceof HTMLButtonElement) return { call, button };
  hint(`The key ${key} did nothing, since no picked call was on the screen. Pick one with n or p.`);
  return undefined;
}

/**
 * The next call is picked at once, and the label is saved meanwhile.
 * @param {Stroke} stroke
 */
async function label(stroke) {
  const target = buttonOfCall(stroke);
  if (!target) return;
  void save(target.call, target.button);
  if (!(await pickBeside(target.call.id, 1))) pickedCall()?.blur(); // one key too many must not change the last label
}

/**
 * @param {HTMLElement} call
 * @param {HTMLButtonElement} button
 */
async function save(call, button) {
  const wasSampling = all("#sampling").length > 0;
  call.dataset.saving = button.value;
  if (await press(button)) {
    await allDone();
  } else {
    failures++;
    pickedCall()?.blur();
  }
  document.getElementById(call.id)?.removeAttribute("data-saving");
  if (wasSampling && all("#sampling").length === 0) showTopOfGroup(); // where the estimate is
}

/** @param {Stroke} stroke */
async function reveal(stroke) {
  const target = buttonOfCall(stroke);
  if (target) await press(target.button);
}

/** @param {Stroke} stroke */
async function labelGroup({ key, group }) {
  const before = failures;
  await allDone(); // the button then stands for the calls that are left
  const button = document.querySelector(`[data-key="${key}"]`);
  const same = group && group === all(".group[aria-current]")[0]?.id && before === failures;
  if (same && button instanceof HTMLButtonElement) await press(button);
  else hint("The group's buttons are not on the screen, so nothing was labelled.");
}

async function undo() {
  const before = failures;
  await allDone(); // the button then stands for the last of those
  const button = document.getElementById("undo");
  if (before !== failures) return; // what was to be undone has not happened
  if (button instanceof HTMLButtonElement && !button.disabled) await press(button);
  else hint("There is nothing of yours to undo here.");
}

/** @type {Record<string, (stroke: Stroke) => Promise<unknown>>} */
const keys = {
  j: () => moveGroup(1), k: () => moveGroup(-1), n: () => moveCall(1), p: () => moveCall(-1),
  b: label, h: label, r: reveal, B: labelGroup, H: labelGroup, u: undo,
};

export function handleKeys() {
  /** @type {Promise<unknown>} */
  let earlier = Promise.resolve();
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.closest("input, select, dialog[open]");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.key === "/") {
      event.preventDefault();
      document.getElementById("search")?.focus();
    }
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    const stroke = { key: event.key, calls: all(".call").filter(isOnScreen).map((call) => call.id), group: groupOnScreen() };
    earlier = earlier.then(() => keys[stroke.key]?.(stroke)).catch(reportError);
  });
}
