# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

@cython.locals(has_left=bint)
cpdef review(CGpsState gps, gap, CPoint fix, bint was_astray, CEstimateRules rules)
