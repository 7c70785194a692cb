# The C types of the module beside this file. See docs/internals.md, "Compiling".

from fields cimport *

cpdef CGpsTotals totals_of(CBoxedGpsState gps, points)
cpdef add_to(CGpsState gps, CGpsTotals change)
