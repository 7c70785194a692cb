# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

cpdef _across_midnight(earlier, later)
cpdef _speed_kmh(edge)
cpdef _doubt_beyond(day, end)
cpdef _fit_doubts(day, pieces)
cpdef _doubt_by_last_report(day)
cpdef _unsettled(edge, end)
cpdef _metres(share)
cpdef _position(edge)
@cython.locals(knots=list, pieces=list, index=Py_ssize_t, before=C_Knot, knot=C_Knot, metres=Whole, guessed_m=Whole, max_gap_ms=double, silent=bint, is_under_way=bint, is_standing=bint, was_standing=bint, has_range=bint)
cpdef list own_steps(day, list points)
@cython.locals(knots=list, steps=list, lengths_mm=list, doubts=list, by_odometer=list, index=Py_ssize_t, point=CPoint, own_m=Whole, length_mm=Whole, metres=Whole, scale=double, first_ms=Whole, last_ms=Whole, latest_ms=Whole, measured_nothing=bint, is_position_believed=bint)
cpdef list _knots_of_reports(day, list points)
@cython.locals(known=Py_ssize_t, index=Py_ssize_t, start=C_Knot, end=C_Knot, is_frozen=bint, is_lost=bint)
cpdef _place(list knots, max_gap_ms)
