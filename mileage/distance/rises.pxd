# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

@cython.locals(sprint_ms=double)
cpdef bint is_possible(double rise_mm, Whole elapsed_ms, CEstimateRules rules)
cpdef double most_seen_mm(Whole gps_mm, CEstimateRules rules)
cpdef bint has_stalled(double rise_mm, CGpsTotals gps, CEstimateRules rules)
cpdef bint is_short(double rise_mm, CGpsTotals gps)
cpdef double flicker_mm(CEstimateRules rules)
cpdef double step_mm(CEstimateRules rules)
