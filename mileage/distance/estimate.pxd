# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport gps as gps_rules
from mileage.distance cimport gps_state
from mileage.distance cimport odometer as odometer_rules

@cython.locals(gps=CGpsState, point=CPoint, max_gap_ms=Whole, moving_ms=Whole, has_reading=bint, rose=bint, index=Whole, instant_end=Whole, time_ms=Whole, waiting=CPoint, is_quiet=bint, fixed=bint, uncounted_ms=Whole, last_ms=Whole, driving_ms=Whole, driven_until_ms=Whole, measured_points=Whole)
cpdef add_points(CEstimate estimate, list points, CEstimateRules rules, log)
cpdef Whole _time_ms(CPoint point)
@cython.locals(gps=CGpsState, odometer=COdometerState, before_m=Whole, held_mm=Whole, is_final=bint)
cpdef bint _read(CEstimate estimate, CPoint point, step, CEstimateRules rules, log)
cpdef _sight(CGpsState gps, CPoint point, step)
cpdef bint _is_quiet(Whole before_ms, before_m, CPoint point)
cpdef bint _has_risen_little(Whole before_m, Whole value_m)
@cython.locals(gps=CGpsState, odometer=COdometerState)
cpdef bint _can_wait(CEstimate estimate, CPoint point, step, bint follows_quietly, CEstimateRules rules)
cpdef Whole _unplaced_mm(CPoint point, CPoint last_fix, Whole step_ms)
cpdef bint _has_stopped_rising(CEstimate estimate, CPoint waiting, CPoint point)
@cython.locals(waiting=CPoint, odometer=COdometerState, has_risen=bint)
cpdef _wait(CEstimate estimate, CPoint point)
