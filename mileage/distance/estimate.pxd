# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport gps as gps_rules
from mileage.distance cimport gps_state
from mileage.distance cimport odometer as odometer_rules

@cython.locals(gps=CGpsState, point=CPoint, max_gap_ms=Whole, step_ms=Whole, moving_ms=Whole, has_reading=bint, rose=bint)
cpdef _add(CEstimate estimate, points, CEstimateRules rules, log)
@cython.locals(gps=CGpsState, odometer=COdometerState, before_m=Whole, gps_is_final=bint)
cpdef bint _read(CEstimate estimate, CPoint point, bint fixed, CEstimateRules rules, log)
