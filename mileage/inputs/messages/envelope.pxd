# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from mileage.inputs.messages cimport envelope_scan

@cython.locals(numbers=tuple, sender=tuple)
cpdef decode(bytes value, kafka_ms)
cpdef check_size(bytes value)
