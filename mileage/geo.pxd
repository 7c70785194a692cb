# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *

cdef double _RADIANS, _HALF_RADIANS, _METRES
cdef long long _FLAT_E7

@cython.locals(north=cython.longlong, east=cython.longlong, narrowing=double, haversine=double)
cpdef double chord_m(CPoint a, CPoint b)
cpdef tuple offset_m(CPoint a, CPoint b)
