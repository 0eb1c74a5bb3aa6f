// What a person does is carried out in the order in which it was done, however fast that was.
/** @type {Promise<unknown>} */
let last = Promise.resolve();
let waiting = 0;

export const isBusy = () => waiting > 0;
/** Work that has its turn asks this to learn whether more is behind it. */
export const isLast = () => waiting === 1;

/**
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export function inTurn(work) {
  waiting++;
  document.body.setAttribute("aria-busy", "true");
  const done = last.then(work).finally(() => {
    if (--waiting === 0) document.body.removeAttribute("aria-busy");
  });
  last = done.catch(reportError);
  return done;
}

export async function allDone() {
  while (isBusy()) await last;
}

/** Leaving the page would lose what waits, so a link waits too, and the browser asks before a reload. */
export function guardLeaving() {
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link || !isBusy() || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    void allDone().then(() => location.assign(link.href));
  });
  addEventListener("beforeunload", (event) => {
    if (waiting > 1) event.preventDefault(); // the first has been sent
  });
}
