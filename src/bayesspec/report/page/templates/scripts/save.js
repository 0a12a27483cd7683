// Saves a chart for an article: laid out at a fixed width in the light theme, and traced into SVG.

const SAVED_WIDTH = 760, SAVED_MARGIN = 16, PNG_ZOOM = 2.5;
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
  const name = folded(figure.querySelector("h4").textContent).match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "chart";
  element("a", { href, download: `${name.slice(0, 80)}.${type.toLowerCase()}` }).click();
  figure.querySelector(".save").open = false;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A chart that travels alone carries the page's title, and any doubt about the fit.
function traced(figure) {
  const copy = figure.cloneNode(true), flags = new Set(all(".flag").map((flag) => flag.textContent));
  all(".save, .tip", copy).forEach((part) => part.remove());
  all("a", copy).forEach((name) => name.removeAttribute("href"));
  const question = figure.closest(".card")?.querySelector("h3").firstChild.data;
  if (question) copy.querySelector("h4").textContent = question;
  copy.append(element("p", { className: "aside" }, [document.querySelector("h1").textContent, ...flags].join(" · ")));
  const sheet = element("div", {}, copy);
  sheet.style.cssText = `position:fixed;top:0;left:0;width:${SAVED_WIDTH}px;padding:0 ${SAVED_MARGIN}px;color-scheme:only light;color:var(--ink)`;
  document.body.append(sheet);
  const width = SAVED_WIDTH, height = Math.ceil(sheet.offsetHeight);
  const svg = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": getComputedStyle(copy).fontFamily });
  svg.append(svgElement("rect", { width, height, fill: "white" }));
  for (const part of all("*", copy).filter((each) => each.getClientRects().length)) {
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
