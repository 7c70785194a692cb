"""Plans, customers and assignments, and the monthly statements that are cut from the timeline.

Start at `closing.close`, which lists the steps of a close. The modules follow the way of a month:

- `terms` and `assigning` enter what it is billed by, and `plans`, `customers`, `assignments` and `acceptances`
  keep it.
- `usage` measures it, `pricing` prices it, and `statement` writes its lines.
- `moved`, `touched` and `adjustments` find what has changed in the closed months, and `causes` names why.
- `ledger` puts those together, for a draft and for a close alike, and `issued` stores what a close gives.
- `month_reports` reads statements, and `documents` and `pdf` make files of them.

Other features may read who has a vehicle from `assignments` and `customers`, what is yet to be billed from `unbilled`,
and which months are closed from `issued`. An undo calls `terms.take_out`, and the sequencer `statement_news.follow`.
"""
