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
let hiding = 0;

/**
 * Says something where it is always on the screen. A problem stays until it is dismissed.
 * @param {string} text
 * @param {"notice" | "problem"} kind
 */
export function say(text, kind) {
  fixed("toast-text", HTMLElement).textContent = text;
  toast.className = kind;
  toast.hidden = false;
  clearTimeout(hiding);
  if (kind === "notice") hiding = setTimeout(() => { toast.hidden = true; }, NOTICE_MS);
}

fixed("toast-close", HTMLElement).onclick = () => { toast.hidden = true; };
