# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport geo
from mileage.distance cimport slow_ways, steps

@cython.locals(trusted=CPoint, slow=CSlow, still=bint, parked=bint)
cpdef bint stays(CGpsState gps, CPoint last, CPoint fix, double chord, CSpeeds speeds, CEstimateRules rules)
cpdef bint is_parked(CGpsState gps, CPoint last, CSpeeds speeds, CEstimateRules rules)
@cython.locals(slow=CSlow, out_m=double)
cpdef crept_to(CGpsState gps, CPoint fix, CEstimateRules rules)
cpdef bint may_be_a_stray(CGpsState gps, CPoint last, CPoint fix)
