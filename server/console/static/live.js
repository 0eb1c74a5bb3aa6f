// Keeps the page current by fetching it again and replacing the parts that have changed.
import { all, fixed, isOnScreen } from "./dom.js";
import { noteButtons } from "./steady.js";

const POLL_MS = 1500;
/** The server may wait five seconds for a verdict to catch up. */
const TIMEOUT_MS = 12000;
/** A page that has heard nothing for this long, as after a sleep, is no longer current. */
const TRUSTED_MS = 9000;

/** The parts as the server last gave them. */
const shown = new Map(all("[data-part]").map((part) => [part.id, part.outerHTML]));
let heard = Date.now();
let clockOffset = Number(document.body.dataset.now) - heard;
let requests = 0;
let latestShown = 0;
let pointerDown = false;

/** @param {string} problem empty if the page is current */
function setOffline(problem) {
  const strip = fixed("offline", HTMLElement);
  strip.hidden = !problem;
  strip.textContent = `${problem} This page is as of ${new Date(heard).toLocaleTimeString()}, and its verdict may no longer hold.`;
  document.body.classList.toggle("offline", Boolean(problem));
}

/**
 * The ids of what is to have the focus once a part is replaced, best first. If a button has gone, that is its card or
 * the next one, and never another button, which a second key press would set off.
 * @param {HTMLElement} part
 */
function heirsOfFocus(part) {
  const focused = document.activeElement;
  if (!focused || !part.contains(focused)) return [];
  const cards = all("article[id]:not(.call)", part); // only the person picks a call
  const at = cards.findIndex((card) => card.contains(focused));
  const near = at < 0 ? [] : [...cards.slice(at), ...cards.slice(0, at).reverse()];
  return [focused, ...near, part].map((element) => element.id).concat("content");
}

/**
 * Replaces a part, and keeps its focus, scrolling and choices.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function replace(old, fresh) {
  const heirs = heirsOfFocus(old);
  const kept = all("[id]", old).map((element) => ({ element, top: element.scrollTop }));
  old.replaceWith(fresh);
  for (const { element, top } of kept) {
    const twin = document.getElementById(element.id);
    if (twin && top) twin.scrollTop = top;
    if (twin && element.dataset.saving) twin.dataset.saving = element.dataset.saving;
    if (twin instanceof HTMLSelectElement && element instanceof HTMLSelectElement) {
      twin.selectedIndex = Math.min(element.selectedIndex, twin.length - 1);
    }
  }
  const heir = heirs.map((id) => document.getElementById(id)).find((element) => element?.checkVisibility());
  if (heir && heir.tabIndex < 0) heir.tabIndex = -1; // which lets a script, but not the Tab key, focus it
  heir?.focus({ preventScroll: true });
}

/** @param {Document} page */
function show(page) {
  if (page.querySelector("main")?.dataset.view !== document.querySelector("main")?.dataset.view) {
    location.reload();
    return;
  }
  clockOffset = Number(page.body.dataset.now) - Date.now();
  const picked = all(".call").find((call) => call.contains(document.activeElement) && isOnScreen(call));
  const wasAt = picked?.getBoundingClientRect().top ?? 0;
  for (const fresh of all("[data-part]", page)) {
    const old = document.getElementById(fresh.id);
    if (old && shown.get(fresh.id) !== fresh.outerHTML) {
      shown.set(fresh.id, fresh.outerHTML);
      replace(old, fresh);
    }
  }
  const twin = picked && document.getElementById(picked.id);
  if (twin) scrollBy(0, twin.getBoundingClientRect().top - wasAt); // the picked call stays where the eye is
}

/**
 * Ends once the page is at least as new as this call, or known to be out of touch.
 * @param {"poll" | "action"} cause after an action, the server does not wait for a slow verdict
 * @returns {Promise<void>}
 */
export async function refresh(cause) {
  const request = ++requests;
  const address = location.search;
  try {
    const response = await fetch(location.href, { headers: { "X-Requested-With": cause }, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const text = await response.text();
    if (request < latestShown || (pointerDown && cause === "poll")) return;
    if (address !== location.search) return await refresh(cause);
    latestShown = request;
    const page = new DOMParser().parseFromString(text, "text/html");
    // Any other page, such as a reverse proxy's error, would have no script to bring the console back.
    if (!response.headers.get("Content-Type")?.startsWith("text/html") || !page.querySelector("main[data-view]")) {
      setOffline(response.status === 401 ? "Your sign-in has ended; reload the page to sign in again." : "The server has failed.");
      return;
    }
    show(page);
    heard = Date.now();
    setOffline("");
  } catch {
    setOffline("The server does not answer.");
  }
  tick();
  noteButtons();
}

function tick() {
  for (const time of all("time[data-until]")) {
    const seconds = Math.max(0, Math.round((Number(time.dataset.until) - clockOffset - Date.now()) / 1000));
    time.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
  if (Date.now() - heard > TRUSTED_MS && !document.body.classList.contains("offline")) setOffline("The server has not answered lately.");
}

export async function keepCurrent() {
  addEventListener("pointerdown", () => { pointerDown = true; });
  for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(type, () => { pointerDown = false; });
  document.addEventListener("visibilitychange", tick);
  setInterval(tick, 1000);
  tick();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, document.querySelector("[data-pending]") ? 50 : POLL_MS));
    if (!document.hidden) await refresh("poll");
  }
}
