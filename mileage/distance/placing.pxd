# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance.shares cimport shared

@cython.locals(before=CGpsTotals, after=CGpsTotals)
cpdef list _guesses_mm(list totals)
@cython.locals(index=Py_ssize_t, least_mm=Whole, length_mm=Whole)
cpdef list _never_falling(list lengths_mm)
@cython.locals(totals=CGpsTotals, before_mm=Whole, total_mm=Whole, index=Py_ssize_t, start=Py_ssize_t)
cpdef list _by_gps(replayed)
@cython.locals(point=CPoint, index=Py_ssize_t, before_ms=Whole, max_gap_ms=double)
cpdef list _still_silences(leg, list points, rules)
@cython.locals(index=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t, steps_mm=list)
cpdef list _by_odometer(leg, list points, list by_gps_mm, list guesses_mm)
@cython.locals(point=CPoint, count=Py_ssize_t, first_m=Whole, least_m=Whole, reading_m=Whole)
cpdef list _in_order(leg, list points)
cpdef list _of_rise(rise_mm, list by_gps_mm, list guesses_mm)
@cython.locals(index=Py_ssize_t, step_ms=Whole, step_mm=Whole, top_mm_per_ms=double, steady_mm_per_ms=double, limit=double, is_moving_back=bint)
cpdef _slow_down(list points, list lengths_mm, rules)
cpdef Whole _between_ms(CPoint before, CPoint after)
