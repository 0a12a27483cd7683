// The page is whole without this script, which adds the controls.

const THEME_KEY = "bayesspec-theme";

// A private window or a sandboxed frame may refuse storage, and then the theme lasts until a reload.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function restoreTheme() {
  const theme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (["dark", "light"].includes(theme)) document.documentElement.dataset.theme = theme;
}

function addTheme(button) {
  const isDark = () => (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  const name = () => (button.textContent = say(isDark() ? "lightTheme" : "darkTheme"));
  button.onclick = () => {
    const theme = (document.documentElement.dataset.theme = isDark() ? "light" : "dark");
    withStorage((storage) => storage.setItem(THEME_KEY, theme));
    name();
  };
  name();
}

// On paper there is no "Show more". An open view is printed alone.
function preparePaper() {
  if (byId("view").open) viewListings.forEach((listing) => listing.printUpTo(MOST_AT_ONCE));
  else listings.forEach((listing) => listing.printUpTo(MOST_PRINTED));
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
  addEventListener("beforeprint", preparePaper);
  document.documentElement.classList.add("is-ready");
}

restoreTheme(); // before the first paint
document.documentElement.classList.add("has-script");
addEventListener("DOMContentLoaded", start);
