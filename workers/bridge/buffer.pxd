# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *
from mileage cimport identity
from mileage cimport point as packing

@cython.locals(run=CPackedArrival, source=str, vehicle=str, phone=str)
cpdef Whole _group(dict open_runs, list waiting, topic, events, checkpoint)
