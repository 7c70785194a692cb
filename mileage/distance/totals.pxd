# The C types of the module beside this file. See docs/internals.md, "Compiling".

from fields cimport *

cpdef CGpsTotals difference(CGpsTotals later, CGpsTotals earlier)
cpdef CGpsTotals added(CGpsTotals first, CGpsTotals second)
cpdef CGpsTotals with_seen(CGpsTotals totals, Whole seen_mm, Whole speedless_mm)
