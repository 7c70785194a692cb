# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.distance cimport counting, creeping, slow_ways, step_doubts, steps

@cython.locals(by_speed_m=double, bend_m=double, length_m=double, trusted=CPoint)
cpdef move(CGpsState gps, CPoint last, CPoint fix, double chord, double step_s, CSpeeds speeds, CEstimateRules rules)
cpdef bint _speeds_overrule(CGpsState gps, CPoint fix, double chord, double by_speed_m, double step_s, CSpeeds speeds)
