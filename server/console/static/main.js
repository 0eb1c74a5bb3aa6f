import { handleForms } from "./forms.js";
import { handleKeys } from "./keys.js";
import { keepCurrent, refresh } from "./live.js";
import { pinAddress } from "./places.js";
import { guardLeaving } from "./queue.js";
import { noteButtons } from "./steady.js";
import { rememberName } from "./who.js";

pinAddress();
noteButtons();
rememberName();
handleForms();
guardLeaving();
if (document.getElementById("detail")) {
  handleKeys();
  addEventListener("popstate", () => void refresh("action").then(pinAddress));
}
if (!("still" in document.body.dataset)) void keepCurrent();
