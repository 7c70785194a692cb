# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport geo
from mileage.distance cimport steps

@cython.locals(trusted=CPoint, slow=CSlow, still=bint)
cpdef bint stays(CGpsState gps, CPoint last, CPoint fix, CSpeeds speeds, CEstimateRules rules)
cpdef bint is_parked(CGpsState gps, CPoint last, CSpeeds speeds, CEstimateRules rules)
