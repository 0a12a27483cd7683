// Which units a query means, whatever its case, accents, punctuation, spacing and order.

// Letters that no normal form takes apart, and the kanji in names that have a commoner form.
const PLAINER = {
  ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ",
  髙: "高", 﨑: "崎", 邊: "辺", 邉: "辺", 澤: "沢", 齋: "斎", 濱: "浜", 濵: "浜", 廣: "広", 德: "徳", 國: "国", 𠮷: "吉",
};
const UNPLAIN = new RegExp(`[${Object.keys(PLAINER).join("")}]`, "gu");
const SUFFIX = /^(jr|sr|ii|iii|iv)$|(選手|投手|さん|氏)$/;
const KANA_APART = 0x60; // from a katakana to its hiragana
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Hangul}ー";
// What a match costs: the cheapest comes first. A slip is one wrong, missing, extra or swapped letter.
const WHOLE_WORD = 0, WORD_START = 2, FRAGMENT = 4, SLIP = 6, OUT_OF_ORDER = 1;

// Lower-case words with single spaces between. Lines stay apart, so that all names fold at once.
function folded(text) {
  return text
    .replace(/[´ʻʼ]/g, " ").normalize("NFKD")
    .replace(/[\u0300-\u036f\ufe00-\ufe0f\u{e0100}-\u{e01ef}]/gu, "").normalize("NFC").toLowerCase()
    .replace(UNPLAIN, (letter) => PLAINER[letter])
    .replace(/[ァ-ヶ]/g, (kana) => String.fromCharCode(kana.charCodeAt(0) - KANA_APART))
    .replace(/(\d)[年月日]/g, "$1 ")
    .replace(/[^\p{L}\p{M}\p{N}\n]+/gu, " ")
    .replace(/\b0+(?=\d)/g, "");
}

// Each unit's name and id, with a space at both ends.
function linesOf(kind) {
  return (kind.lines ??= folded(kind.names.map((name, i) => ` ${name} ${kind.keys[i]} `).join("\n")).split("\n"));
}

// A space may fall anywhere in a word but within a number: "oneill" is "o neill", and 12 is not "1 2".
const spacedOut = (word) => [...word].join(" ?").replace(/(\d) \?(?=\d)/g, "$1");

// The ways in which a name can hold a word, from the cheapest. Only from a word's start may it run
// on into the next, or "rose" would find Pedro Severino.
function waysOf(word) {
  const spaced = spacedOut(word);
  return [[new RegExp(` ${spaced} `), WHOLE_WORD], [new RegExp(` ${spaced}`), WORD_START], [new RegExp(word), FRAGMENT]];
}

// Damerau-Levenshtein distance, given up on as soon as it must pass `most`.
function slipsBetween(a, b, most) {
  if (Math.abs(a.length - b.length) > most) return Infinity;
  let older, last = [];
  for (let j = 0; j <= b.length; j++) last.push(j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    let least = i;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? older[j - 2] + 1 : i + j;
      row.push(Math.min(last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1), swapped));
      least = Math.min(least, row[j]);
    }
    if (least > most) return Infinity;
    [older, last] = [last, row];
  }
  return last[b.length];
}

// Every word in a kind's names. A Japanese name is also one word, as it is usually typed.
function spellingsOf(kind) {
  if (!kind.spellings) {
    const text = linesOf(kind).join("\n"), runs = text.match(new RegExp(`[${UNSPACED}]+( [${UNSPACED}]+)+`, "gu")) ?? [];
    kind.spellings = [...new Set([...(text.match(/[^\s\d]{2,}/g) ?? []), ...runs.map((run) => run.replaceAll(" ", ""))])];
  }
  return kind.spellings;
}

// A number has no near spelling, and a short word would have too many.
function nearWaysOf(word, kind) {
  const shortest = new RegExp(`[${UNSPACED}]`, "u").test(word) ? 3 : 4;
  const most = /\d/.test(word) || word.length < shortest ? 0 : word.length < 7 ? 1 : 2;
  const bySlips = upTo(most).map(() => []);
  for (const other of most ? spellingsOf(kind) : []) bySlips[slipsBetween(word, other, most) - 1]?.push(spacedOut(other));
  const near = bySlips.flatMap((own, i) => (own.length ? [[new RegExp(` (${own.join("|")}) `), SLIP * (i + 1)]] : []));
  return [...waysOf(word), ...near];
}

// For each unit that has all the words, its cost.
function costsIn(kind, words, ways, isAllowed) {
  const wanted = words.map((word) => ways(word, kind)), inOrder = new RegExp(` ${words.map(spacedOut).join(" ?")}`);
  const costs = new Map();
  linesOf(kind).forEach((line, unit) => {
    let cost = 0;
    for (const own of wanted) {
      const way = own.find(([pattern]) => pattern.test(line));
      if (!way) return;
      cost += way[1];
    }
    if (isAllowed(unit)) costs.set(unit, cost + (inOrder.test(line) ? 0 : OUT_OF_ORDER));
  });
  return costs;
}

// The costs of each kind's matches. Only where nothing matches is "Jr." dropped, and then spelling forgiven.
function search(kinds, query, isAllowed = () => true) {
  const words = folded(query.slice(0, 200)).split(/\s+/).filter(Boolean);
  const bare = words.map((word) => word.replace(SUFFIX, "")).filter(Boolean);
  const attempts = [[words, waysOf], ...(`${bare}` === `${words}` ? [] : [[bare, waysOf]]), [bare, nearWaysOf]];
  for (const [own, ways] of attempts.filter(([own]) => own.length)) {
    const costs = kinds.map((kind) => costsIn(kind, own, ways, isAllowed));
    if (costs.some((each) => each.size)) return { costs, isNear: ways === nearWaysOf };
  }
  // A name can be all signs, as "+" is.
  const literal = (kind) => upTo(kind.names.length).filter((unit) => kind.names[unit].includes(query) && isAllowed(unit));
  return { costs: kinds.map((kind) => new Map(literal(kind).map((unit) => [unit, FRAGMENT]))), isNear: false };
}
