// Saves a chart for an article: laid out at a fixed width in the light theme, and traced into SVG.

const SAVED_WIDTH = 760, PNG_ZOOM = 2.5;
const PAINT = ["fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-width", "stroke-linecap", "stroke-linejoin", "stroke-dasharray"];

function addSaving(figure) {
  const buttons = ["PNG", "SVG"].map((type) => element("button", { type: "button", onclick: () => save(figure, type) }, type));
  const summary = element("summary", { ariaLabel: say("saveChart", { title: figure.querySelector("h4").textContent }) }, say("save"));
  figure.append(element("details", { className: "save" }, summary, element("div", {}, ...buttons)));
}

async function save(figure, type) {
  const svg = traced(figure);
  let href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  if (type === "PNG") {
    const image = element("img", { src: href });
    await image.decode();
    const canvas = element("canvas", { width: PNG_ZOOM * image.width, height: PNG_ZOOM * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    href = canvas.toDataURL();
  }
  const name = figure.querySelector("h4").textContent.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-") ?? "chart";
  element("a", { href, download: `${name.slice(0, 80)}.${type.toLowerCase()}` }).click();
  figure.querySelector(".save").open = false;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The answer that a chart bears on: that of its card or its view, or else the report's first.
function answerFor(figure) {
  if (figure.closest("#view")) return { lines: all("#view .opening").map(wordsOf), cautions: all("#view-body > .notice, .own .notice") };
  const card = figure.closest(".card") ?? leadingCard();
  const lines = card ? [questionOf(card), wordsOf(card.querySelector(".sentence"))] : [];
  return { lines, cautions: [...pageCautions(), ...cautionsIn(card)] };
}

// The chart between the report's title, and the answer with every doubt about it.
function framed(figure) {
  const copy = figure.cloneNode(true), { lines, cautions } = answerFor(figure);
  all(".save, .tip", copy).forEach((part) => part.remove());
  all("a", copy).forEach((name) => name.removeAttribute("href"));
  const line = (className) => (text) => element("p", { className }, text);
  const title = wordsOf(document.querySelector("h1")), flags = new Set(all(".flag").map(wordsOf));
  const answer = [...lines.filter((text) => text !== title).map(line("sentence")), ...cautions.map(wordsOf).map(line("doubt"))];
  const heading = [line("title")([title, ...flags].join(" · ")), ...all("header .alarm").map(wordsOf).map(line("failure"))];
  return figure.closest("main .card") ? [...heading, ...answer, copy] : [...heading, copy, ...answer];
}

function traced(figure) {
  const sheet = element("div", { className: "sheet" }, ...framed(figure));
  sheet.style.width = `${SAVED_WIDTH}px`;
  document.body.append(sheet);
  const width = SAVED_WIDTH, height = Math.ceil(sheet.offsetHeight);
  const svg = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": getComputedStyle(sheet).fontFamily });
  svg.setAttributeNS("http://www.w3.org/XML/1998/namespace", "xml:lang", LANGUAGE);
  svg.append(svgElement("rect", { width, height, fill: "white" }));
  for (const part of all("*", sheet).filter((each) => each.getClientRects().length)) {
    svg.append(...(part.matches("path") ? tracedPath(part) : [...tracedBorders(part), ...tracedText(part)]));
  }
  sheet.remove();
  return svg;
}

// Points are moved one by one, since many editors would stretch a stroke along with its path.
function tracedPath(path) {
  const { a, d, e, f } = path.getScreenCTM(), style = getComputedStyle(path);
  const moved = (_, x, y) => `${(a * x + e).toFixed(1)} ${(d * y + f).toFixed(1)}`;
  const outline = (path.getAttribute("d") ?? "").replace(/([\d.]+) ([\d.]+)/g, moved);
  const paint = PAINT.map((name) => [name, style.getPropertyValue(name)]);
  return outline ? [svgElement("path", { d: outline, ...Object.fromEntries(paint) })] : [];
}

function tracedBorders(part) {
  const box = part.getBoundingClientRect(), style = getComputedStyle(part);
  return ["top", "bottom"]
    .filter((side) => parseFloat(style.getPropertyValue(`border-${side}-width`)))
    .map((side) => svgElement("path", { d: `M${box.left} ${box[side]}H${box.right}`, stroke: style.getPropertyValue(`border-${side}-color`) }));
}

// One <text> for each line that the browser made.
function* tracedText(part) {
  const style = getComputedStyle(part), range = document.createRange();
  const font = { fill: style.color, "font-size": style.fontSize, "font-weight": style.fontWeight };
  for (const node of [...part.childNodes].filter((child) => child.data?.trim())) {
    const lines = new Map();
    for (const { 0: character, index } of node.data.matchAll(/./gsu)) {
      range.setStart(node, index);
      range.setEnd(node, index + character.length);
      const box = range.getBoundingClientRect(), y = Math.round(box.top + 0.8 * box.height);
      if (!lines.has(y)) lines.set(y, { x: box.left, text: "" });
      lines.get(y).text += character;
    }
    for (const [y, { x, text }] of lines) yield svgElement("text", { x: x.toFixed(1), y, ...font }, text);
  }
}
