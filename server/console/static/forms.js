// Sends the page's forms, one at a time. What is sent is what the form held when its button was pressed.
import { fixed, say } from "./dom.js";
import { refresh } from "./live.js";
import { showChange } from "./places.js";
import { inTurn, isBusy, isLast } from "./queue.js";
import { isSteady } from "./steady.js";
import { nameField } from "./who.js";

/** The latest press, so that pressing the same button again while that lasts does nothing more. */
let latest = { request: "", worked: Promise.resolve(false) };
/** The page has yet to show what has been sent. */
let behind = false;

/**
 * Asks the button's question, and adds the reason to the fields if it wants one.
 * @param {HTMLButtonElement} button
 * @param {URLSearchParams} fields
 * @returns {Promise<boolean>}
 */
function confirmed(button, fields) {
  const dialog = fixed("confirm", HTMLDialogElement);
  const why = fixed("confirm-why", HTMLInputElement);
  const about = button.dataset.about ? ` ${fields.get(button.dataset.about)}?` : "";
  fixed("confirm-text", HTMLElement).textContent = button.dataset.confirm + about;
  why.required = "reason" in button.dataset;
  why.value = "";
  fixed("confirm-reason", HTMLElement).hidden = !why.required;
  dialog.returnValue = "";
  dialog.showModal();
  (why.required ? why : fixed("confirm-no", HTMLElement)).focus();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      fields.set("why", why.value);
      resolve(dialog.returnValue === "yes");
    };
  });
}

/**
 * @param {string} url
 * @param {URLSearchParams} fields
 * @returns {Promise<{notice?: string, text?: string, warning?: string, goTo?: string, error?: string}>}
 */
async function post(url, fields) {
  try {
    const response = await fetch(url, { method: "POST", body: fields, headers: { "X-Requested-With": "action" } });
    return await response.json();
  } catch {
    return { error: "The server did not answer, so this may not have been saved. Try again once it is back." };
  }
}

/**
 * Does what a button stands for, and reports whether that worked.
 * @param {HTMLButtonElement} button
 */
export async function press(button) {
  const form = button.form;
  const who = nameField();
  if (!form?.reportValidity() || (who && !who.reportValidity())) return false;
  const fields = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  if (who) fields.set("who", who.value);
  const url = button.getAttribute("formaction") ?? form.action;
  const request = `${url}?${fields}`;
  if (isBusy() && request === latest.request) return latest.worked;
  const pressed = performance.now();
  const worked = inTurn(async () => {
    const sent = await send(button, url, fields, pressed);
    if (behind && isLast()) {
      behind = false;
      await refresh("action");
    }
    return sent;
  });
  latest = { request, worked };
  return worked;
}

/**
 * @param {HTMLButtonElement} button
 * @param {string} url
 * @param {URLSearchParams} fields
 * @param {number} pressed when that was
 */
async function send(button, url, fields, pressed) {
  if (button.dataset.confirm && !(await confirmed(button, fields))) return false;
  const answer = await post(url, fields);
  if (answer.text) {
    fixed("revealed-text", HTMLElement).textContent = answer.text;
    fixed("revealed", HTMLDialogElement).showModal();
    return true;
  }
  if (answer.goTo) {
    location.assign(answer.goTo);
    return true;
  }
  const problem = answer.error ?? answer.warning;
  say(problem ?? answer.notice ?? "Done.", problem ? "problem" : "notice", pressed);
  const elsewhere = answer.error ? undefined : button.dataset.show;
  behind = !elsewhere;
  if (elsewhere) await showChange(elsewhere, button.dataset.call);
  return !answer.error;
}

export function handleForms() {
  document.addEventListener("click", (event) => {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    if (!button) return;
    const secondOfTwo = event.detail > 1;
    if (secondOfTwo) event.preventDefault(); // also in a dialog that the first click has opened
    if (!button.closest("main form[method=post]")) return;
    event.preventDefault();
    const byPointer = event.detail > 0;
    if (secondOfTwo) return;
    if (byPointer && !isSteady(button)) say("That button had only just appeared or moved, so nothing was done. Press it again.", "notice");
    else void press(button);
  });
}
