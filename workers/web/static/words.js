// English is the key of the table that the server's downloads use too. Its reasons are joined with "; ".
const CHINESE = await (await fetch("chinese.json")).json();
const ENGLISH = {
  silent: "silent over a day", odometer_disagrees: "odometer disagrees", no_vin: "no VIN", much_guessed: "much guessed",
  GOOD: "good", FAIR: "fair", POOR: "poor", gps: "GPS", rejected: "rejected position",
};

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
export const switchLanguage = () => localStorage.setItem("language", language() === "zh" ? "en" : "zh");

export function t(text) {
  const [words, joint] = language() === "zh" ? [CHINESE, "；"] : [ENGLISH, "; "];
  return text.split("; ").map((part) => (Object.hasOwn(words, part) ? words[part] : part)).join(joint);
}
