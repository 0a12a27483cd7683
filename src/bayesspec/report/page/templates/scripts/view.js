// The view of one row or group: its numbers, its answers, its charts and its rows.

const byLead = (a, b) => b.leads - a.leads;
let listings = [], viewListings = [];

function showView(chosen) {
  const { kind, unit } = chosen, parents = [...groupsOf(chosen)], dialog = byId("view");
  byId("view-name").textContent = kind.names[unit];
  byId("view-about").replaceChildren(
    kindAndKey(chosen),
    ...parents.flatMap((parent) => [" · ", say("label", { name: parent.kind.noun }), link(parent.kind, parent.unit)]),
  );
  byId("copy").textContent = say("copyLink");
  viewListings = [];
  const cautionsOf = cautionsOnce();
  byId("view-body").replaceChildren(
    ...ownStatements(chosen),
    ...pageCautions(),
    element("div", { className: "own" }, ...ownCards(chosen, cautionsOf)),
    ...ownCharts(chosen, parents),
    ...ownTables(chosen, cautionsOf),
    ...leadingAnswer(),
  );
  byId("found")?.toggleAttribute("hidden", true);
  if (!dialog.open) dialog.showModal();
  byId("close").focus();
  dialog.scrollTop = 0;
}

// Gives the cautions of the answer that a listing belongs to, the first time that they are asked for.
function cautionsOnce() {
  const given = new Set();
  return (listing) => {
    const card = listings.find((each) => each.listing === listing)?.card;
    if (given.has(card)) return [];
    given.add(card);
    return cautionsIn(card);
  };
}

function* leadingAnswer() {
  const card = leadingCard();
  if (!card) return;
  const sentence = card.querySelector(".sentence").cloneNode(true);
  yield element("div", { className: "card leading" }, element("h3", {}, questionOf(card)), sentence, ...cautionsIn(card));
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

function* ownCards(chosen, cautionsOf) {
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
      element("p", { className: "doubts" }, ...facts),
      ...cautionsOf(listing));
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
function* ownTables(chosen, cautionsOf) {
  const unseen = all("template[data-view]").flatMap((template) => all(".listing", template.content));
  const of = (root) => data.listings[root.dataset.listing];
  for (const template of [...listings.map((each) => each.template), ...unseen].sort((a, b) => byLead(of(a), of(b)))) {
    const listing = of(template), entries = entriesOf(listing, chosen);
    if (!entries.length || isCard(listing, entries, chosen)) continue;
    const root = document.importNode(template, true);
    all("h4, noscript, .note", root).forEach((part) => part.remove());
    root.prepend(element("h4", {}, listing.subject), ...cautionsOf(listing));
    viewListings.push(new Listing(root, entries));
    yield root;
  }
}
