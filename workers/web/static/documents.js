// What an issued document is called, and what has become of it.
import { badge } from "./dom.js";
import { t } from "./words.js";

const STATUSES = new Map([
  ["issued", ["GOOD", t("issued")]],
  ["mailed", ["GOOD", t("mailed")]],
  ["confirmed", ["GOOD", t("confirmed")]],
  ["disputed", ["FAIR", t("disputed")]],
  ["cancelled", ["POOR", t("cancelled")]],
  ["mail_waiting", ["FAIR", t("mail waiting")]],
  ["mail_in_doubt", ["FAIR", t("mail in doubt")]],
  ["mail_failed", ["POOR", t("mail failed")]],
]);

// Each of these takes a row of `documents`. The first two also take a whole document.
export function documentName({ kind, number, replaces }) {
  if (kind === "final") return t("Final statement {number}", { number });
  if (kind === "credit_note") return t("Credit note {number}", { number });
  return replaces ? t("Corrected statement {number}", { number }) : t("Statement {number}", { number });
}

export const contractName = ({ contract }) => contract && t("Contract {contract}", { contract });

export const statusBadge = ({ status }) => badge(...(STATUSES.get(status) ?? ["FAIR", status]));
