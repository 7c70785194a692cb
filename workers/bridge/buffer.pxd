# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.core cimport identity
from mileage.core cimport point as packing

@cython.locals(run=CPackedArrival, of_source=dict, source=str, vehicle=str, phone=str)
cpdef Whole _group(dict open_runs, list waiting, topic, events, checkpoint)
