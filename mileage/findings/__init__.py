"""What needs a person: one stored list, which the review, the close, the fleet page and the notifications all read.

Each vehicle, each customer and the feed *owns* some findings, and is examined on its own:

1. The sequencer calls `following`, which marks in `due` the owners that something has changed.
2. `updating` has `derivation` examine each of them. The modules named `…_checks` say what they notice.
3. `runs` joins what was noticed into findings, `stakes` prices them, and `finding_table` stores them.

Others may read through `listing` and `holding`, and accept through `accepting`. `finding` says how to add a kind.
"""
