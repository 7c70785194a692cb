# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.distance cimport steps, totals
from mileage.core cimport geo

@cython.locals(before=CHeading, after=CHeading, bend_m=double)
cpdef double turn_into_m(CGpsState gps, CPoint start, CPoint end, double step_s)
@cython.locals(trusted=CPoint, distance_mm=Whole)
cpdef drive(CGpsState gps, CPoint last, CPoint fix, double distance_m, Whole speedless_mm=*)
@cython.locals(since_ms=Whole, step_ms=Whole, step_m=double, at_that_pace_ms=Whole)
cpdef Whole _moving_ms(CPoint trusted, CPoint last, CPoint fix, double distance_m)
