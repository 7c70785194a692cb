# The C types of the module beside this file. See docs/internals.md, "Compiling".

cdef class TimeReader:
    cdef public object zone, date_order, met_local_time, offsets_ms
    cdef object _format, _has_packed_clocks, _date, _offset_ms, _has_options, _last_offset
    cdef dict _known
    cpdef read(self, value, day=*)
