# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *
from mileage cimport geo
from mileage.distance cimport moving, standing, steps

cpdef bint has_fix(CPoint point)
@cython.locals(last=CPoint, rolling=bint)
cpdef add_fix(CGpsState gps, CPoint fix, CEstimateRules rules)
@cython.locals(lag_s=double)
cpdef _step(CGpsState gps, CPoint last, CPoint fix, double chord, tuple speeds, CEstimateRules rules)
