# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *

@cython.locals(at=Py_ssize_t)
cpdef Py_ssize_t end_of_texts(bytes value)
@cython.locals(time_ms=Whole, received_ms=Whole, datum=Whole, lat=double, lon=double, speed=double, odometer=double, status=Whole)
cpdef (Whole, Whole, double, double, double, double, Whole, Whole) numbers(bytes value, Py_ssize_t at)
@cython.locals(number=Whole, byte=Whole, place=int)
cpdef (Whole, Py_ssize_t) _varint(bytes value, Py_ssize_t at, int most_bytes)
@cython.locals(top=int, exponent=int, fraction=Whole, place=int)
cpdef double _double(bytes value, Py_ssize_t at)
