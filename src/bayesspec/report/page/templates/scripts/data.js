// The page's data: every row, group and forecast (each a "unit" of some "kind"), already worded.
// Text only ever reaches the page through textContent, so a label is never read as markup.

const ARRAYS = { uint8: Uint8Array, int16: Int16Array, int32: Int32Array };
let data;

// The payload is deflated: the length of some JSON, that JSON, and the arrays that it points to.
async function unpack(base64) {
  const binary = atob(base64), packed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = await new Response(stream).arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  const json = new TextDecoder().decode(new Uint8Array(bytes, 4, length));
  return JSON.parse(json, (_, value) => {
    if (value?.lines !== undefined) return value.lines.split("\n");
    return value?.array ? new ARRAYS[value.array](bytes, 4 + length + value.at, value.size) : value;
  });
}

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const upTo = (count) => Array.from({ length: count }, (_, i) => i);
const byId = (id) => document.getElementById(id);
const LANGUAGE = document.documentElement.lang;

// A template with its slots' values. The only numbers are counts, which the catalogue marks {count:,}.
function filled(template, slots) {
  const shown = (value) => (typeof value === "number" ? value.toLocaleString(LANGUAGE) : value);
  return template.replace(/\{(\w+)(?::,)?\}/g, (_, key) => shown(slots[key]));
}

const say = (key, slots) => filled(data.words[key], slots);
const howMany = (count, kind) => say("howMany", { count, noun: count === 1 ? kind.noun : kind.plural });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A link names its unit by id, so it still works when the analysis is run again on more data.
function address(kind, unit) {
  const parts = [kind.name, ...kind.keys[unit].split("\t")];
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

function unitAt(hash) {
  try {
    const [name, ...key] = hash.slice(2).split("/").map(decodeURIComponent);
    const kind = hash.startsWith("#/") && data.kinds.find((each) => each.name === name);
    const unit = kind ? kind.keys.indexOf(key.join("\t")) : -1;
    return unit < 0 ? null : { kind, unit };
  } catch {
    return null; // A link that was cut short in the middle of a character.
  }
}

function link(kind, unit) {
  return element("a", { href: address(kind, unit) }, kind.names[unit]);
}

// For the units of one kind, the position of the group of another kind that each is in.
function memberships(kind, outer) {
  return kind.within.find((each) => data.kinds[each.kind] === outer)?.groups;
}

function* groupsOf({ kind, unit }) {
  for (const { kind: outer, groups } of kind.within) {
    for (const column of groups) if (column[unit] >= 0) yield { kind: data.kinds[outer], unit: column[unit] };
  }
}

// Such as "player", or "player cobbty01" where the name does not show the id.
function kindAndKey({ kind, unit }) {
  const key = kind.keys[unit].replaceAll("\t", " "), isShown = key.split(" ").every((part) => kind.names[unit].includes(part));
  return isShown ? kind.noun : say("nounAndName", { noun: kind.noun, name: key });
}

function particularsOf({ kind, unit }) {
  const known = kind.particulars.filter((column) => cellText(column, unit));
  return known.map((column) => say("labelled", { name: column.heading, value: cellText(column, unit) }));
}

function isMember(kind, outer, group) {
  if (kind === outer) return (unit) => unit === group;
  const columns = memberships(kind, outer) ?? [];
  return (unit) => columns.some((groups) => groups[unit] === group);
}
