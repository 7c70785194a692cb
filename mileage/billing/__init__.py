"""Plans, customers and contracts, and the documents that bill them from the timeline.

Billing is cumulative: a document is what is due by the end of a period, less what has been billed. Start at
`closing.close`, which lists the steps of a close. The modules follow the way of a month:

- `terms`, `assigning` and `concessions` enter what it is billed by. `plans`, `customers`, `assignments`, `waivers`,
  `credits` and `acceptances` keep that, `contracts` and `periods` follow from it, and `basis` reads it all at once.
- `meter` measures the month into `uses`, and `pricing` says what those cost. `billed` keeps what has been billed.
- `moved`, `touched` and `remeasuring` find what has changed in billed months, and `day_changes` and `causes` say why.
- `account` takes what has been billed from what is due, with `repricing` for the adjustments and `writer` for the lines
  of a `statement`. `ledger` does that for many customers, for a draft and for a close alike.
- `closing`, `final_statements` and `reissuing` have `issuing` store the result in `issued`, `billed` and `closes`.
- `line_odometers` reconciles a line with its odometer by `odometer_values` and `counter_marks`, and `reasons` says why.
- `month_reports` reads documents, and `documents` and `pdf` make files of them. `issuers` keeps whom they are from.
- `mailing` chooses the `mails` that are needed, and `mail_delivery` takes their `mail_content` to the `mail_server`.
- `answering` enters customers' `answers`, and `document_status` sums up those and the mails for each document.
- `charges` has a document's rows for an accounting system, which `charge_export` reads. `concession_reports` lists the
  waivers and the credits.

Other features may read who has a vehicle from `assignments` and `customers`, what is yet to be billed from `unbilled`,
and which months are closed from `periods`. An undo calls `terms.take_out`, and the sequencer `statement_news.follow`.
"""
