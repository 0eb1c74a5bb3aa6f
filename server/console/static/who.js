// Where nobody signs in, the page asks for a name to put on the record, and remembers it in this browser.
const KEY = "woulddeny-name";

/** The page's name field, if it has one. */
export function nameField() {
  const field = document.getElementById("who");
  return field instanceof HTMLInputElement ? field : null;
}

export function rememberName() {
  const field = nameField();
  if (!field) return;
  try {
    field.value ||= localStorage.getItem(KEY) ?? "";
    field.addEventListener("input", () => localStorage.setItem(KEY, field.value));
  } catch {
    // The browser allows no storage, so the name is typed on each page.
  }
}
