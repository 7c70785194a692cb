# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *

cdef double _RADIANS, _HALF_RADIANS, _METRES
cdef Whole _TURN_E7

@cython.locals(lat_a=Whole, lon_a=Whole, lat_b=Whole, lon_b=Whole, narrowing=double, haversine=double)
cpdef double chord_m(CPoint a, CPoint b)
cpdef double length_m(double north_m, double east_m)
@cython.locals(lat_a=Whole, lon_a=Whole, lat_b=Whole, lon_b=Whole)
cpdef (double, double) offset_m(CPoint a, CPoint b)
