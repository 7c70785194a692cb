# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport point as points
from mileage.inputs.messages cimport envelope_scan

cdef Whole EARLIEST_MS, LATEST_MS, _A_DECADE_MS
cpdef decode(bytes value, record=*)
@cython.locals(time_ms=Whole, received_ms=Whole, lat=double, lon=double, speed=double, odometer=double, raw_status=Whole, datum=Whole, status=object, source=str)
cpdef _event(tuple sender, (Whole, Whole, double, double, double, double, Whole, Whole) numbers, record)
cpdef check_size(bytes value)
