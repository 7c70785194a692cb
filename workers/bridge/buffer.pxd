# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *
from mileage cimport identity

@cython.locals(run=CRun, source=str, vehicle=str, phone=str)
cpdef long long _group(dict open_runs, list waiting, topic, events, checkpoint)
