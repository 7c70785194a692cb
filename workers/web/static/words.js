// The pages' words. The Chinese is in the server's catalogue, mileage/core/zh.po.
// The language stays the same until the page is loaded again, so a module's constants may hold words.
export const LANGUAGE = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

// An id is its own English, and so is a name unless it is listed here.
const ENGLISH = {
  messages: {},
  names: {
    GOOD: "good",
    FAIR: "fair",
    POOR: "poor",
    gps: "GPS",
    billing_day: "billing day",
    rejected: "rejected position",
  },
};
const catalogue = LANGUAGE === "zh" ? await chinese() : ENGLISH;

// If the catalogue cannot be fetched, English is better than an empty page.
async function chinese() {
  try {
    const reply = await fetch(new URL("chinese.json", location.origin + location.pathname));
    return reply.ok ? await reply.json() : ENGLISH;
  } catch {
    return ENGLISH;
  }
}

export function switchLanguage() {
  localStorage.setItem("language", LANGUAGE === "zh" ? "en" : "zh");
  location.reload();
}

const lookUp = (table, key) => (Object.hasOwn(table, key) ? table[key] : key);

// Words one of the pages' own messages. Each {name} in its id takes that one of the values, which stays as it is.
// Write the id out in the call, and keep the call out of template literals and of other calls of this function, or
// scripts/catalogue.py will not find it. The server's messages come worded already.
export function t(id, values = {}) {
  return lookUp(catalogue.messages, id).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

// Gives the word for one of the names in the API's replies, such as a grade, a method or a status.
export const wordFor = (name) => lookUp(catalogue.names, name);
