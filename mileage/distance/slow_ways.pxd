# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.core cimport geo
from mileage.distance cimport steps

@cython.locals(step_mm=Whole, is_brisk=bint)
cpdef follow(CSlow slow, CPoint last, CPoint fix, double chord, double away_m, CEstimateRules rules)
cpdef _mark_the_way(CSlow slow, CPoint fix, double away_m, bint is_brisk)
@cython.locals(slow=CSlow)
cpdef double crawled_m(CGpsState gps, CPoint last, CPoint fix, CSpeeds speeds, CEstimateRules rules)
@cython.locals(slow=CSlow)
cpdef double way_m(CGpsState gps, CPoint last, CPoint fix)
@cython.locals(slow=CSlow)
cpdef double lead_m(CGpsState gps, CPoint trusted, CPoint last, CPoint fix, double step_m)
