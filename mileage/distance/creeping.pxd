# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.core cimport geo
from mileage.distance cimport counting, slow_ways, standing, step_doubts, steps

@cython.locals(trusted=CPoint, straight_m=double, bends_m=double, held_m=double, length_mm=Whole, speedless_mm=Whole)
cpdef creep(CGpsState gps, CPoint last, CPoint fix, double chord, CSpeeds speeds, CEstimateRules rules)
@cython.locals(before=CHeading, after=CHeading)
cpdef double _arc_m(CGpsState gps, CPoint start, CPoint end)
@cython.locals(by_speed_m=double, was_unknown=bint, is_zero=bint)
cpdef bint _note_contradiction(CGpsState gps, CPoint last, CPoint fix, double moved_m, CSpeeds speeds, CEstimateRules rules)
