# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport geo

@cython.locals(known=CHalfFixes, changes_latitude=bint, completed=Whole, changes_one=bint, step_ms=Whole)
cpdef bint is_half(CGpsState gps, CPoint last, CPoint fix)
cpdef bint _completes(CHalfFixes known, bint changes_one, bint changes_latitude, Whole step_ms)
