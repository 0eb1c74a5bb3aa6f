import { all } from "./dom.js";
import { handleForms } from "./forms.js";
import { handleKeys } from "./keys.js";
import { keepCurrent } from "./live.js";
import { noteButtons } from "./steady.js";
import { rememberName } from "./who.js";

// The address comes to name the run and the group that are shown, so that a later fetch cannot show others.
for (const detail of all("[data-address]")) history.replaceState(null, "", detail.dataset.address + location.hash);
for (const group of all(".group[aria-current]")) {
  if (group.parentElement) group.parentElement.scrollTop = group.offsetTop - group.parentElement.clientHeight / 2;
}
noteButtons();
rememberName();
handleForms();
if (document.getElementById("detail")) handleKeys();
if (!("still" in document.body.dataset)) void keepCurrent();
