// Keeps the open view, the address and the history in step. Opening a view adds an entry to the
// history, so that Back closes it; Close goes back over those entries, and so leaves none.

const IS_FRAMED = window !== top; // A frame shares its history with the page around it.
let routed = ""; // the fragment that the page shows
let openedFrom; // what had the focus when the view opened
let isGoingBack = false;

const depth = () => history.state?.depth ?? 0; // the entries since the page itself

function writeAddress(hash, isNewEntry) {
  const url = location.href.split("#")[0] + hash;
  try {
    if (isNewEntry && !IS_FRAMED) history.pushState({ depth: depth() + 1 }, "", url);
    else history.replaceState(null, "", url);
  } catch {
    // A notebook's frame has no address of its own, and the view works without one.
  }
}

// The page changes at once: on a busy machine the history's events come after the reader's next move.
function openView(hash, source) {
  if (!byId("view").open) openedFrom = source;
  const isNew = hash !== routed;
  route(hash);
  if (!isNew || isGoingBack) return;
  // Going back to a section's address would scroll to its top, and take the focus away.
  if (location.hash && !unitAt(location.hash)) writeAddress("");
  writeAddress(hash, true);
}

function closeView() {
  route("");
  if (isGoingBack) return;
  isGoingBack = depth() > 0 && depth() < history.length; // A browser forgets its oldest entries.
  if (isGoingBack) history.go(-depth());
  else writeAddress("");
}

function followHistory() {
  if (!isGoingBack) return route(location.hash);
  isGoingBack = false;
  if (routed) writeAddress(routed, true);
  else if (unitAt(location.hash)) writeAddress(""); // The reader came by a link to a view.
}

function route(hash) {
  const chosen = unitAt(hash), dialog = byId("view");
  routed = chosen ? hash : "";
  if (chosen) showView(chosen);
  else if (dialog.open) {
    dialog.close();
    openedFrom?.focus({ preventScroll: true });
  }
  const isKnown = chosen || ["", "#", "#/", "#top"].includes(hash) || byId(hash.slice(1));
  byId("unknown").hidden = isKnown;
  if (isKnown) return;
  byId("unknown").textContent = say("unknown", { address: readable(hash) });
  byId("unknown").scrollIntoView({ block: "center" });
}

function readable(hash) {
  try {
    return decodeURIComponent(hash).slice(0, 200);
  } catch {
    return hash.slice(0, 200);
  }
}

function addViewing(dialog) {
  byId("close").onclick = closeView;
  dialog.oncancel = (event) => {
    event.preventDefault();
    closeView();
  };
  dialog.onclick = ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (clientX < left || clientX > right || clientY < top || clientY > bottom)) closeView();
  };
  // A browser may close it with no `cancel` event.
  dialog.onclose = () => !dialog.open && routed && closeView();
  byId("copy").hidden = location.protocol === "about:";
  byId("copy").onclick = async ({ target }) => {
    const copying = navigator.clipboard?.writeText(location.href) ?? Promise.reject();
    target.textContent = say(await copying.then(() => "copied", () => "notCopied"));
  };
  addEventListener("popstate", followHistory);
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='#']"), hash = anchor?.getAttribute("href");
    if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault(); // In a notebook's frame a plain link to a fragment would leave the page.
    if (unitAt(hash)) openView(hash, anchor.closest("#found") ? byId("find") : anchor);
    else location.hash = hash;
  });
  route(location.hash);
}
