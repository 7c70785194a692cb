// English is the key of the table that the server's downloads use too, by the rules of mileage/core/wording.py.
const CHINESE = await (await fetch(new URL("chinese.json", location.origin + location.pathname))).json();
const ENGLISH = {
  silent: "silent over a day", odometer_disagrees: "odometer disagrees", no_vin: "no VIN", much_guessed: "much guessed",
  poor_days: "poor days", odometer_reset: "odometer reset",
  GOOD: "good", FAIR: "fair", POOR: "poor", gps: "GPS", rejected: "rejected position",
};
const COUNT = /^[\d,]+ [a-z ]+$/;
const escaped = (text) => text.replace(/[.*+?^$(){}|[\]\\]/g, "\\$&");
const pattern = (phrase) =>
  new RegExp(`^${phrase.replace(/: \{\}$/, "").split("{}").map(escaped).join("((?:(?!: ).)*?)")}${phrase.endsWith(": {}") ? ": (.*)" : ""}$`);
let phrases;

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
export const switchLanguage = () => localStorage.setItem("language", language() === "zh" ? "en" : "zh");

// Only for our own text. Each {} in it takes the next value, which stays as it is.
export function t(text, ...values) {
  if (language() !== "zh") return filled(Object.hasOwn(ENGLISH, text) ? ENGLISH[text] : text, values);
  if (Object.hasOwn(CHINESE, text) || values.length) return filled(CHINESE[text] ?? text, values);
  const sentence = (each) => each.split("; ").map(inChinese).join("；");
  return text.split(/\n */).map((line) => line.split(/(?<=[^ ]\.) (?=[A-Z'])/).map(sentence).join("")).join("\n");
}

function filled(text, values) {
  let next = 0;
  return values.length ? text.replace(/\{(\d*)\}/g, (_, index) => values[index || next++]) : text;
}

function inChinese(text) {
  if (Object.hasOwn(CHINESE, text)) return CHINESE[text];
  if (text.length > 1000) return text;
  phrases ??= Object.keys(CHINESE).filter((key) => key.includes("{}")).sort((a, b) => b.length - a.length).map((key) => [pattern(key), CHINESE[key]]);
  for (const [english, chinese] of phrases) {
    const found = text.endsWith(".") === english.source.endsWith(".$") && english.exec(text);
    if (found) return filled(chinese, found.slice(1).map((each) => (COUNT.test(each) ? inChinese(each) : each)));
  }
  const colon = text.indexOf(": ");
  if (colon >= 0) return `${inChinese(text.slice(0, colon))}：${inChinese(text.slice(colon + 2))}`;
  return text.endsWith(".") ? `${inChinese(text.slice(0, -1))}。` : text;
}
