# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

@cython.locals(changes_latitude=bint, changes_one=bint, step_ms=Whole)
cpdef bint is_half(CGpsState gps, CPoint last, CPoint fix)
