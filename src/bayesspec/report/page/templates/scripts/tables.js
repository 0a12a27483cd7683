// Searching, sorting and paging. A row is a copy of the first one that Python wrote.

const PAGE = 50, MOST_AT_ONCE = 2000, MOST_PRINTED = 500, FEWEST_TO_SEARCH = 13;
const COLLATOR = new Intl.Collator(LANGUAGE, { numeric: true });

const unitOf = (listing, entry) => (listing.units ? listing.units[entry] : entry);

function cellText(column, entry) {
  const texts = column.parts.map((part) => part.texts[part.codes[entry]]);
  return texts.every((text) => text === texts[0]) ? texts[0] : say("fromTo", { low: texts[0], high: texts[1] });
}

class Listing {
  constructor(root, entries) {
    this.listing = data.listings[root.dataset.listing];
    this.kind = data.kinds[this.listing.kind];
    this.card = root.closest(".card");
    this.template = root.cloneNode(true);
    this.entries = this.sorted = this.matching = entries ?? this.listing.order;
    this.body = root.querySelector("tbody");
    this.sample = this.body.rows[0];
    this.first = this.shown = entries ? PAGE : this.body.rows.length;
    this.status = root.querySelector("[role=status]");
    this.more = element("button", { type: "button", onclick: () => this.show(this.shown + PAGE) }, say("showMore"));
    this.rest = element("button", { type: "button", onclick: () => this.show(Infinity) }, say("showAll"));
    this.status.after(this.more, this.rest);
    this.headings = all("thead th", root);
    for (const row of [this.headings[0].parentNode, this.sample]) {
      all(".n", row).forEach((cell, i) => cell.classList.toggle("detail", this.listing.columns[i].isDetail));
    }
    if (this.entries.length > 1) this.headings.forEach((heading, i) => this.addSorting(heading, i));
    if (this.listing.isSearchable && this.entries.length >= (entries ? PAGE : FEWEST_TO_SEARCH)) this.addSearch(root);
    this.show(this.first);
  }

  addSorting(heading, position) {
    const onclick = () => this.sort(position);
    heading.replaceChildren(element("button", { type: "button", onclick }, heading.textContent));
  }

  addSearch(root) {
    const label = say("search", { total: howMany(this.entries.length, this.kind) });
    const oninput = () => this.filter();
    this.search = element("input", { type: "search", placeholder: label, ariaLabel: label, oninput });
    root.querySelector("table").before(this.search);
  }

  // Names start from A, and numbers from the highest. Ties keep the order in which they came.
  sort(position) {
    const heading = this.headings[position], before = heading.getAttribute("aria-sort");
    const isRising = before ? before === "descending" : position === 0;
    this.headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", isRising ? "ascending" : "descending");
    const sign = isRising ? 1 : -1, entries = [...this.entries];
    const name = (entry) => this.kind.names[unitOf(this.listing, entry)];
    if (position === 0) {
      entries.sort((a, b) => sign * COLLATOR.compare(name(a), name(b)));
    } else {
      const { codes, known } = this.listing.columns[position - 1].parts[0];
      const key = (entry) => (codes[entry] < known ? sign * codes[entry] : Infinity);
      if (key(entries[0]) > key(entries.findLast((entry) => codes[entry] < known) ?? 0)) entries.reverse();
      entries.sort((a, b) => key(a) - key(b) || 0);
    }
    this.sorted = entries;
    this.filter();
  }

  // The best matches come first, unless the reader has chosen an order.
  filter() {
    const query = this.search?.value.trim(), unit = (entry) => unitOf(this.listing, entry);
    [this.matching, this.isNear] = [this.sorted, false];
    if (query) {
      this.units ??= new Set(Array.from(this.entries, unit));
      const { costs: [costs], isNear } = search([this.kind], query, (each) => this.units.has(each));
      [this.matching, this.isNear] = [Array.from(this.sorted).filter((entry) => costs.has(unit(entry))), isNear];
      const cost = [];
      for (const entry of this.matching) cost[entry] = costs.get(unit(entry));
      if (this.sorted === this.entries) this.matching.sort((a, b) => cost[a] - cost[b]);
    }
    this.show(this.first);
  }

  show(count) {
    const total = this.matching.length, isFiltered = total < this.entries.length;
    const wasFocused = [this.more, this.rest].includes(document.activeElement), start = this.shown;
    this.shown = Math.min(count, total);
    this.body.replaceChildren(...Array.from(this.matching.slice(0, this.shown), (e) => this.row(e)));
    const [part, whole] = isFiltered ? ["firstMatches", total === 1 ? "oneMatch" : "matches"] : ["first"];
    const extent = this.shown < total ? part : whole;
    this.status.textContent = this.isNear ? say("near") : extent ? say(extent, { count: this.shown, total: howMany(total, this.kind) }) : "";
    this.more.hidden = total - this.shown <= PAGE;
    this.rest.hidden = this.shown === total || total - this.shown > MOST_AT_ONCE;
    if (wasFocused) this.body.rows[start]?.querySelector("a").focus();
  }

  row(entry) {
    const row = this.sample.cloneNode(true), unit = unitOf(this.listing, entry);
    row.cells[0].replaceChildren(link(this.kind, unit));
    all(".n", row).forEach((cell, i) => (cell.textContent = cellText(this.listing.columns[i], entry)));
    this.listing.bars.forEach((ends, i) => row.querySelector("i").style.setProperty(`--${"abc"[i]}`, ends[entry]));
    return row;
  }

  printUpTo(most) {
    const shown = this.shown;
    if (shown === this.matching.length || (this.matching.length > most && !this.listing.printsWhole)) return;
    this.show(Infinity);
    addEventListener("afterprint", () => this.show(shown), { once: true });
  }
}
