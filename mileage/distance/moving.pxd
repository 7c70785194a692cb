# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *
from mileage.core cimport geo
from mileage.distance cimport standing, steps

@cython.locals(by_speed_m=double, bend_m=double, length_m=double, shaky=bint, trusted=CPoint)
cpdef move(CGpsState gps, CPoint last, CPoint fix, double chord, double step_s, CSpeeds speeds, CEstimateRules rules)
@cython.locals(trusted=CPoint)
cpdef _creep(CGpsState gps, CPoint last, CPoint fix, double chord, CSpeeds speeds, CEstimateRules rules)
cpdef _note_allowance(CGpsState gps, double added_m, double step_s)
cpdef double _bend_m(CGpsState gps, CPoint start, CPoint end, double step_s)
@cython.locals(trusted=CPoint)
cpdef _drive(CGpsState gps, CPoint last, CPoint fix, double distance_m, bint speedless=*)
