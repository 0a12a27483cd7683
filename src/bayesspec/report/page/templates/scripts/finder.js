// The search box at the top of the page, which finds any row or group.

const MOST_FOUND = 12;

// Of equal matches, groups come before rows, and the larger before the smaller.
function bestOf(costs) {
  const isBefore = (a, b) => (a.cost - b.cost || a.place - b.place || b.size - a.size) < 0;
  const best = [];
  data.kinds.forEach((kind, place) => {
    const sizes = kind.within.length ? null : kind.particulars.at(-1)?.parts[0].codes; // A group's rows keep their order.
    for (const [unit, cost] of costs[place]) {
      const match = { kind, unit, cost, place, size: sizes?.[unit] ?? 0 };
      if (best.length === MOST_FOUND && !isBefore(match, best.at(-1))) continue;
      best.splice(best.findLastIndex((other) => !isBefore(match, other)) + 1, 0, match);
      best.length = Math.min(best.length, MOST_FOUND);
    }
  });
  return best;
}

function foundItem(match) {
  const { kind, unit } = match, made = link(kind, unit), labelled = (name, value) => say("labelled", { name, value });
  const groups = [...groupsOf(match)].filter((each) => !kind.names[unit].includes(each.kind.names[each.unit].replace(/ \(.*/, "")));
  const facts = [
    kindAndKey(match),
    ...groups.map((each) => labelled(each.kind.noun, each.kind.names[each.unit])),
    ...particularsOf(match),
  ];
  made.append(element("small", {}, facts.join(" · ")));
  return element("li", {}, made);
}

function find() {
  const query = byId("find").value.trim();
  byId("found").hidden = !query;
  if (!query) return byId("found").replaceChildren();
  const { costs, isNear } = search(data.kinds, query), items = bestOf(costs).map(foundItem);
  const remark = (key, count) => element("li", { className: "aside", role: "status" }, say(key, { count }));
  const rest = costs.reduce((sum, each) => sum + each.size, 0) - items.length;
  if (isNear || !items.length) items.unshift(remark(isNear ? "near" : "nothing"));
  if (rest) items.push(remark("more", rest));
  byId("found").replaceChildren(...items);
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
