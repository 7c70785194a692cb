# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.core cimport geo

cpdef double seconds_between(CPoint a, CPoint b)
@cython.locals(low=double, high=double, first=Whole, second=Whole)
cpdef CSpeeds speeds_kmh(CPoint a, CPoint b, CEstimateRules rules)
@cython.locals(are_whole=bint)
cpdef double by_speed_alone_m(CPoint a, CPoint b, CSpeeds speeds)
cpdef double by_speed_m(CPoint a, CPoint b, CSpeeds speeds)
@cython.locals(limit_kmh=double, by_speeds_kmh=double)
cpdef bint is_possible(CPoint a, CPoint b, double chord, double step_s, CSpeeds speeds, CEstimateRules rules)
@cython.locals(at_most_m=double, longest_m=double)
cpdef double short_step_m(double chord, double by_speed_m, double step_s)
@cython.locals(north_m=double, east_m=double)
cpdef CHeading heading(CPoint a, CPoint b, double step_s)
@cython.locals(cosine=double)
cpdef double turn(CHeading before, CHeading after)
@cython.locals(by_turn_m=double, by_change_of_pace_m=double)
cpdef double bend_m(CHeading before, CHeading after)
@cython.locals(length_m=double, longest_m=double, most_credit_m=double, most_m=double)
cpdef tuple long_step_m(double chord, double bend_m, CSpeeds speeds, double step_s, Whole credit_m)
