/**
 * An element that the frame always has.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function fixed(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page lacks #${id}`);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement[]}
 */
export function all(selector, within = document) {
  return [...within.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/** @param {Element} element */
export function isOnScreen(element) {
  const box = element.getBoundingClientRect();
  return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
}

const toast = fixed("toast", HTMLElement);
const NOTICE_MS = 5000;
const KEPT = "woulddeny-notice";
let hiding = 0;
let causeOfShown = 0;

/**
 * Says something where it is always on the screen. A problem stays until it is dismissed, or something later is done.
 * @param {string} text
 * @param {"notice" | "problem"} kind
 * @param {number} [cause] when the person did what a notice is about. It does not replace one about something later.
 */
export function say(text, kind, cause = performance.now()) {
  if (kind === "notice" && !toast.hidden && cause < causeOfShown) return;
  causeOfShown = kind === "notice" ? cause : performance.now();
  fixed("toast-text", HTMLElement).textContent = text;
  toast.className = kind;
  toast.hidden = false;
  clearTimeout(hiding);
  if (kind === "notice") hiding = setTimeout(() => { toast.hidden = true; }, NOTICE_MS);
}

/**
 * Says why a key did nothing, unless a problem is shown, which is then the cause.
 * @param {string} text
 */
export function hint(text) {
  if (toast.hidden || toast.className !== "problem") say(text, "notice");
}

export function sayAgainAfterLoad() {
  try {
    if (!toast.hidden) sessionStorage.setItem(KEPT, fixed("toast-text", HTMLElement).textContent ?? "");
  } catch {
    // The browser allows no storage.
  }
}

try {
  const kept = sessionStorage.getItem(KEPT);
  sessionStorage.removeItem(KEPT);
  if (kept) say(kept, "notice");
} catch {
  // The browser allows no storage.
}

fixed("toast-close", HTMLElement).onclick = () => { toast.hidden = true; };
