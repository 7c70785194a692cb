# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *

cpdef make_point(time_ms, lat, lon, speed_kmh=*, odometer_km=*, status=*)
@cython.locals(point=CPoint, before_ms=cython.longlong)
cpdef bint is_ascending(list points)
@cython.locals(point=CPoint, first_ms=cython.longlong, last_ms=cython.longlong)
cpdef tuple span_ms(list points)
cpdef tuple measured(CPoint point)
cpdef bint says_no_fix(CPoint point)
