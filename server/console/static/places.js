// Moves about in a review without loading the page, which would lose the keys that are pressed meanwhile.
import { all, sayAgainAfterLoad } from "./dom.js";
import { refresh } from "./live.js";

/** The address comes to name the run, the group and the calls that are shown, so that a later fetch cannot show others. */
export function pinAddress() {
  for (const detail of all("[data-address]")) history.replaceState(null, "", detail.dataset.address + location.hash);
  for (const group of all(".group[aria-current]")) {
    if (group.parentElement) group.parentElement.scrollTop = group.offsetTop - group.parentElement.clientHeight / 2;
  }
}

/** @param {HTMLElement | null | undefined} call */
export function pick(call) {
  call?.focus({ preventScroll: true });
  call?.scrollIntoView({ block: "nearest" });
}

export function showTopOfGroup() {
  const detail = document.getElementById("detail");
  detail?.focus({ preventScroll: true });
  detail?.scrollIntoView();
}

/** @param {string} address */
export async function visit(address) {
  const url = new URL(address, location.href);
  if ((url.searchParams.get("view") ?? "review") !== document.querySelector("main")?.dataset.view) {
    sayAgainAfterLoad();
    location.assign(url);
    return;
  }
  url.hash = "";
  history.pushState(null, "", url);
  await refresh("action");
  pinAddress();
  showTopOfGroup();
}

/**
 * Brings what an action has changed onto the screen.
 * @param {string} address where that is
 * @param {string} [call] the id of the one call that it has changed
 */
export async function showChange(address, call = "") {
  if (document.getElementById(call)) await refresh("action");
  if (!document.getElementById(call)) await visit(address);
  pick(document.getElementById(call));
}

/** The page moves on when no more than this many calls are left below the picked one. */
const CALLS_AHEAD = 7;

/**
 * Fetches the calls that follow before the keys reach them.
 * @param {HTMLElement} picked
 */
export async function keepAhead(picked) {
  const onward = all("[data-ahead]")[0]?.dataset.ahead;
  if (!onward || !all(".call").slice(-CALLS_AHEAD).includes(picked)) return;
  history.replaceState(null, "", onward);
  await refresh("action");
}
