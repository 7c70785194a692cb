// English is the key of the table that the server's downloads use too, by the rules of mileage/core/wording.py.
const CHINESE = await (await fetch(new URL("chinese.json", location.origin + location.pathname))).json();
const ENGLISH = {
  silent: "silent over a day",
  odometer_disagrees: "odometer disagrees",
  no_vin: "no VIN",
  much_guessed: "much guessed",
  poor_days: "poor days",
  odometer_reset: "odometer reset",
  GOOD: "good",
  FAIR: "fair",
  POOR: "poor",
  gps: "GPS",
  rejected: "rejected position",
};
const COUNT = /^[\d,]+ [a-z ]+$/;
const escaped = (text) => text.replace(/[.*+?^$(){}|[\]\\]/g, "\\$&");
let phrases;

// What matches a phrase once its {} are filled. Only one at its end, after a colon, may hold a colon itself.
function pattern(phrase) {
  const literals = phrase.replace(/: \{\}$/, "").split("{}");
  const body = literals.map(escaped).join("((?:(?!: ).)*?)");
  const tail = phrase.endsWith(": {}") ? ": (.*)" : "";
  return new RegExp(`^${body}${tail}$`);
}

// The table's phrases that have a {}, the longest first.
function phrasesWithValues() {
  phrases ??= Object.keys(CHINESE)
    .filter((key) => key.includes("{}"))
    .sort((a, b) => b.length - a.length)
    .map((key) => ({ english: pattern(key), chinese: CHINESE[key] }));
  return phrases;
}

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
export const switchLanguage = () => localStorage.setItem("language", language() === "zh" ? "en" : "zh");

// Puts text into the user's language. Give it only our own. Each {} in it takes the next value, which stays as it is.
export function t(text, ...values) {
  if (language() !== "zh") return filled(Object.hasOwn(ENGLISH, text) ? ENGLISH[text] : text, values);
  if (Object.hasOwn(CHINESE, text) || values.length) return filled(CHINESE[text] ?? text, values);
  return text.split(/\n */).map(lineInChinese).join("\n");
}

function lineInChinese(line) {
  const sentences = line.split(/(?<=[^ ]\.) (?=[A-Z'])/);
  return sentences.map(sentenceInChinese).join("");
}

function sentenceInChinese(sentence) {
  return sentence.split("; ").map(inChinese).join("；");
}

function filled(text, values) {
  let next = 0;
  return values.length ? text.replace(/\{(\d*)\}/g, (_, index) => values[index || next++]) : text;
}

function inChinese(text) {
  if (Object.hasOwn(CHINESE, text)) return CHINESE[text];
  if (text.length > 1000) return text;
  for (const { english, chinese } of phrasesWithValues()) {
    const endsAlike = text.endsWith(".") === english.source.endsWith(".$");
    const found = endsAlike && english.exec(text);
    if (!found) continue;
    const values = found.slice(1).map((value) => (COUNT.test(value) ? inChinese(value) : value));
    return filled(chinese, values);
  }
  const colon = text.indexOf(": ");
  if (colon >= 0) return `${inChinese(text.slice(0, colon))}：${inChinese(text.slice(colon + 2))}`;
  return text.endsWith(".") ? `${inChinese(text.slice(0, -1))}。` : text;
}
