# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *

cpdef bint _is_within(double value, double least, double most)
cpdef Whole _scaled(double value, double per_unit)
cpdef make_point(time_ms, lat, lon, speed_kmh=*, odometer_km=*, status=*)
@cython.locals(lat_e7=object, lon_e7=object, speed=object, odometer=object)
cpdef point_of(time_ms, double lat, double lon, double speed_kmh, double odometer_km, status)
cpdef double _number(value) except? -1
@cython.locals(point=CPoint, before_ms=Whole)
cpdef bint is_ascending(list points)
@cython.locals(point=CPoint, first_ms=Whole, last_ms=Whole)
cpdef tuple span_ms(list points)
cpdef tuple measured(CPoint point)
cpdef bint says_no_fix(CPoint point)
cpdef pack_into(CPackedArrival arrival, phone, point)
