// The view of one row or group: its numbers, its answers, its charts and its rows.

const MOST_FOUND = 12;
const byLead = (a, b) => b.leads - a.leads;
let listings = [];
let routed; // the fragment that the page shows

// In a notebook's frame a plain link to a fragment would leave the page. The view changes at
// once: on a busy machine `hashchange` and `close` come late, after the reader's next move.
function go(hash) {
  location.hash = hash;
  route();
}

function route() {
  routed = location.hash;
  const chosen = unitAt(location.hash), dialog = byId("view");
  if (!chosen) return dialog.close();
  const { kind, unit } = chosen, parents = [...groupsOf(chosen)];
  const key = kind.keys[unit].replaceAll("\t", " "), isKeyShown = key.split(" ").every((part) => kind.names[unit].includes(part));
  byId("view-name").textContent = kind.names[unit];
  byId("view-about").replaceChildren(
    isKeyShown ? kind.noun : say("nounAndName", { noun: kind.noun, name: key }),
    ...parents.flatMap((parent) => [" · ", say("label", { name: parent.kind.noun }), link(parent.kind, parent.unit)]),
  );
  byId("copy").textContent = say("copyLink");
  byId("view-body").replaceChildren(
    ...ownStatements(chosen),
    element("div", { className: "own" }, ...ownCards(chosen)),
    ...ownCharts(chosen, parents),
    ...ownTables(chosen),
  );
  if (document.activeElement.closest("#found")) byId("find").focus(); // Closing returns it there.
  byId("found")?.toggleAttribute("hidden", true);
  if (dialog.open) byId("close").focus();
  else dialog.showModal();
  dialog.scrollTop = 0;
}

function* groupsOf({ kind, unit }) {
  for (const { kind: outer, groups } of kind.within) {
    for (const column of groups) if (column[unit] >= 0) yield { kind: data.kinds[outer], unit: column[unit] };
  }
}

// Only the first that may open the view is given, and then all the others.
function* ownStatements({ kind, unit }) {
  const own = data.statements.flatMap((each) => {
    const entry = each.units ? each.units.indexOf(unit) : unit;
    return data.kinds[each.kind] === kind && each.choice[entry] >= 0 ? [{ ...each, entry }] : [];
  });
  const opening = own.filter((each) => each.opens).slice(0, 1);
  for (const { templates, choice, slots, opens, entry } of [...opening, ...own.filter((each) => !each.opens)]) {
    const texts = Object.entries(slots).map(([key, slot]) => [key, slot.parts ? cellText(slot, entry) : slot]);
    const text = filled(templates[choice[entry]], { ...Object.fromEntries(texts), name: kind.names[unit] });
    yield element("p", { className: opens ? "sentence opening" : "sentence" }, text);
  }
}

// The entries of a listing that are about a unit, or about the smaller units within it.
function entriesOf(listing, { kind, unit }) {
  const inner = data.kinds[listing.kind];
  if (!listing.subject || (inner !== kind && !memberships(inner, kind))) return [];
  const isOwn = isMember(inner, kind, unit);
  return upTo(listing.order.length).filter((entry) => isOwn(unitOf(listing, entry)));
}

// A group's only forecast is as much its own as its estimate is. Its only row is not.
const isCard = (listing, entries, { kind }) => entries.length === 1 && (data.kinds[listing.kind] === kind || data.kinds[listing.kind].isForecast);

function* ownCards(chosen) {
  const isOwnKind = (listing) => data.kinds[listing.kind] === chosen.kind;
  for (const listing of data.listings.toSorted((a, b) => byLead(a, b) || isOwnKind(b) - isOwnKind(a))) {
    const entries = entriesOf(listing, chosen), [entry] = entries;
    if (!isCard(listing, entries, chosen)) continue;
    const [first, ...others] = listing.columns;
    const facts = others.filter((column) => cellText(column, entry)).flatMap((column) => [
      element("span", {}, say("label", { name: column.heading }), element("b", {}, cellText(column, entry))), " ",
    ]);
    yield element("div", { className: "card" },
      element("h3", {}, listing.subject),
      element("p", { className: "headline" }, `${cellText(first, entry) || "–"} `, element("small", {}, listing.unit)),
      element("p", { className: "doubts" }, ...facts));
  }
}

function* ownCharts(chosen, parents) {
  for (const template of all("template[data-view]")) {
    const view = data.views[template.dataset.view];
    if (!view.kinds.some((kind) => data.kinds[kind] === chosen.kind)) continue;
    const subject = view.subject < 0 ? chosen : [chosen, ...parents].find(({ kind }) => kind === data.kinds[view.subject]);
    const figure = document.importNode(template.content, true).querySelector("figure");
    const frames = data.plots[figure.dataset.plot]?.frames;
    if (!subject || (frames && subject.unit >= frames[0].length)) continue;
    const title = figure.querySelector("h4");
    if (view.subject >= 0) title.textContent = say("labelled", { name: subject.kind.names[subject.unit], value: title.textContent });
    figure.querySelector(".plot").ariaLabel = title.textContent;
    fillChart(figure, subject, chosen);
    addSaving(figure);
    yield figure;
  }
}

// Each listing of smaller units, narrowed to those within this one.
function* ownTables(chosen) {
  const unseen = all("template[data-view]").flatMap((template) => all(".listing", template.content));
  const of = (root) => data.listings[root.dataset.listing];
  for (const template of [...listings.map((each) => each.template), ...unseen].sort((a, b) => byLead(of(a), of(b)))) {
    const listing = of(template), entries = entriesOf(listing, chosen);
    if (!entries.length || isCard(listing, entries, chosen)) continue;
    const root = document.importNode(template, true);
    all("h4, noscript, .note", root).forEach((part) => part.remove());
    root.prepend(element("h4", {}, listing.subject));
    new Listing(root, entries);
    yield root;
  }
}

// Groups come before rows, and a name that is the query, or starts with it, before the others.
function find() {
  const query = byId("find").value.trim(), start = folded(query);
  const found = data.kinds.flatMap((kind) => {
    const units = query ? upTo(kind.names.length).filter(matcher(kind, query)) : [];
    const fit = (unit) => (kind.searched[unit].startsWith(`${start} `) ? 0 : kind.searched[unit].startsWith(start) ? 1 : 2);
    return units.map((unit) => ({ kind, unit, fit: fit(unit) })).sort((a, b) => a.fit - b.fit);
  });
  const items = found.slice(0, MOST_FOUND).map(({ kind, unit }) => {
    const made = link(kind, unit);
    made.append(element("small", {}, kind.noun));
    return element("li", {}, made);
  });
  const rest = found.length - items.length;
  if (rest || !found.length) items.push(element("li", { className: "aside", role: "status" }, say(rest ? "more" : "nothing", { count: rest })));
  byId("found").replaceChildren(...items);
  byId("found").hidden = !query;
}

function addFinding(finder) {
  byId("find").oninput = find;
  byId("find").onclick = find;
  addEventListener("click", (event) => finder.contains(event.target) || (byId("found").hidden = true));
  finder.onkeydown = (event) => {
    const stops = all("input, a", finder), at = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      byId("found").hidden = stops.length === 1;
      stops[at + step]?.focus();
    } else if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "Escape" && !byId("found").hidden) {
      byId("found").hidden = true;
      stops[0].focus();
    } else return;
    event.preventDefault();
  };
  if (byId("find").value) find();
}
