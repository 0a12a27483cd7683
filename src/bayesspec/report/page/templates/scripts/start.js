// The page is whole without this script, which adds the controls.

function addTheme(button) {
  const isDark = () => (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  const name = () => (button.textContent = say(isDark() ? "lightTheme" : "darkTheme"));
  button.onclick = () => {
    document.documentElement.dataset.theme = isDark() ? "light" : "dark";
    name();
  };
  name();
}

function addViewing(dialog) {
  const leave = () => go("#/"); // No element has this fragment, so the page stays where it is.
  byId("close").onclick = dialog.oncancel = leave;
  dialog.onclick = ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (clientX < left || clientX > right || clientY < top || clientY > bottom)) leave();
  };
  // A browser may close it with no `cancel` event.
  dialog.onclose = () => !dialog.open && location.hash === routed && unitAt(routed) && leave();
  byId("copy").hidden = location.protocol === "about:";
  byId("copy").onclick = async ({ target }) => {
    const copying = navigator.clipboard?.writeText(location.href) ?? Promise.reject();
    target.textContent = say(await copying.then(() => "copied", () => "notCopied"));
  };
  addEventListener("hashchange", () => location.hash !== routed && route());
  addEventListener("click", (event) => {
    const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(hash);
  });
}

async function start() {
  data = await unpack(byId("payload").textContent);
  addTheme(byId("theme"));
  all("main figure").forEach(addSaving);
  listings = all("main .listing").map((root) => new Listing(root));
  for (const anchor of all("main a[data-unit]")) {
    const [kind, unit] = anchor.dataset.unit.split(" ");
    anchor.href = address(data.kinds[kind], unit);
  }
  all("main figure").forEach((figure) => addPointing(figure));
  all(".finder").forEach(addFinding);
  addViewing(byId("view"));
  addEventListener("beforeprint", () => listings.forEach((listing) => listing.printWhole()));
  route();
  document.documentElement.classList.add("is-ready");
}

document.documentElement.classList.add("has-script");
addEventListener("DOMContentLoaded", start);
