# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport to_and_fro
from mileage.core cimport geo
from mileage.distance cimport half_fixes, lone_fixes, moving, standing, steps, strays

cpdef bint has_fix(CPoint point)
@cython.locals(last=CPoint, rolling=bint, changes_one_coordinate=bint, lat_e7=Whole, lon_e7=Whole, last_lat_e7=Whole, last_lon_e7=Whole, before_mm=Whole, before_ms=Whole, step_s=double, speeds=CSpeeds)
cpdef add_fix(CGpsState gps, CPoint fix, CEstimateRules rules)
cpdef _hop(CGpsState gps, CPoint last, CPoint fix, double chord, CSpeeds speeds, CEstimateRules rules)
@cython.locals(lag_s=double, may_be_standing=bint)
cpdef _step(CGpsState gps, CPoint last, CPoint fix, double chord, CSpeeds speeds, CEstimateRules rules)
cpdef bint _are_opposed(Whole first_e7, Whole second_e7)
