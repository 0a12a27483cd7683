// Fills in the charts of one row or group. Python has designed them and placed every point.

const NEAR = 22; // pixels within which the pointer is on a dot

function pathOf(shape, points) {
  if (shape === "dots") return points.map(([x, y]) => `M${x} ${y}h.01`).join("");
  if (shape === "segments") return points.map((ends) => `M${ends.join(" ")}`).join("");
  points.sort((a, b) => a[0] - b[0]);
  const back = shape === "area" ? points.map(([x, , y]) => `${x} ${y}`).reverse() : [];
  return points.length ? `M${[...points.map(([x, y]) => `${x} ${y}`), ...back].join(" ")}` : "";
}

// A point that cannot be drawn has negative coordinates.
function unitsOf(mark, isWanted) {
  return upTo(mark.points[0].length).filter((unit) => isWanted(unit) && mark.points[0][unit] >= 0);
}

function drawTicks(root, ticks) {
  root.replaceChildren(...ticks.map(([at, label, hidden]) => {
    const tick = element("span", { className: hidden }, element("b", {}, label));
    tick.style.setProperty("--at", at);
    return tick;
  }));
}

// `subject` is the unit that the chart is about, and `chosen` the one whose view it is in.
function fillChart(figure, subject, chosen) {
  const wanted = (mark, { kind, unit }) => isMember(data.kinds[mark.kind], kind, unit);
  for (const path of all("[data-mark]", figure)) {
    const mark = data.marks[path.dataset.mark];
    const isSpotlight = path.classList.contains("chosen");
    const isWanted = isSpotlight && data.kinds[mark.kind] !== chosen.kind ? () => false : wanted(mark, isSpotlight ? chosen : subject);
    const points = unitsOf(mark, isWanted).map((unit) => mark.points.map((values) => values[unit]));
    path.setAttribute("d", pathOf(mark.shape, points));
  }
  const plot = data.plots[figure.dataset.plot];
  if (plot?.frames) {
    drawTicks(figure.querySelector(".ticks.x"), plot.axes[plot.frames[0][subject.unit]]);
    drawTicks(figure.querySelector(".ticks.y"), plot.axes[plot.frames[1][subject.unit]]);
  }
  const drawn = all(".plot path", figure).filter((path) => path.getAttribute("d")).map((path) => path.getAttribute("class"));
  for (const key of all(".legend li", figure)) key.hidden = !drawn.includes(key.querySelector("path").getAttribute("class"));
  addPointing(figure, plot?.frames && wanted(plot.targets, subject));
}

// Pointing at a dot names its row, and clicking opens it.
function addPointing(figure, isWanted) {
  const targets = data.plots[figure.dataset.plot]?.targets;
  if (!targets) return;
  const area = figure.querySelector(".plot"), kind = data.kinds[targets.kind], [xs, ys] = targets.points;
  const tip = element("span", {});
  area.tabIndex = -1; // so that the focus can return to it
  let units;
  const nearest = (event) => {
    const box = area.getBoundingClientRect();
    let best, least = NEAR;
    for (const unit of (units ??= unitsOf(targets, isWanted || (() => true)))) {
      const across = box.left + (xs[unit] * box.width) / 1000 - event.clientX;
      const distance = Math.hypot(across, box.bottom - (ys[unit] * box.height) / 1000 - event.clientY);
      if (distance < least) [best, least] = [unit, distance];
    }
    return best;
  };
  area.onpointerleave = () => tip.remove();
  area.onpointermove = (event) => {
    const unit = nearest(event);
    if (unit === undefined) return tip.remove();
    tip.className = `tip${xs[unit] > 500 ? " left" : ""}`;
    tip.style.cssText = `--x:${xs[unit]};--y:${ys[unit]}`;
    tip.textContent = kind.names[unit];
    area.append(tip);
  };
  area.onclick = (event) => {
    const unit = nearest(event);
    if (unit !== undefined) openView(address(kind, unit), area);
  };
}
