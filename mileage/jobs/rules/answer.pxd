# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.jobs.rules.time_texts cimport exactly, to_the_second

cpdef _left_km(answer)
cpdef bint _is_late(progress, stop, visit, eta, now_ms)
cpdef _visit(progress, Py_ssize_t index)
cpdef _eta(answer, Py_ssize_t index)
