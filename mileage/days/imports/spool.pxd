# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport identity

cdef class Spool:
    cdef object _calendar, _disk, _day
    cdef Whole _quarter
    cdef dict _buffer, _latest
    cdef list _ended
    cdef public Whole points
    @cython.locals(arrival=CPackedArrival)
    cdef _arrival_for(self, source, str vehicle, phone, day)
    @cython.locals(arrival=CPackedArrival, source=str, vehicle=str, phone=str, index=Py_ssize_t, time_ms=Whole, quarter_ms=Whole, buffer_points=Whole, batch_points=Whole)
    cdef _add(self, list sources, list vehicles, list phones, list times_ms, list points)
