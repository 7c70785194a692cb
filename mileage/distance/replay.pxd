# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *
from mileage.distance cimport estimate as estimates
from mileage.distance cimport gps_state

@cython.locals(start=Py_ssize_t, instant=list, has_position=bint, log=list, changes=dict)
cpdef fold_stepwise(list points, rules)
@cython.locals(first=CPoint, later=CPoint, end=Py_ssize_t)
cpdef list _instant_from(list points, Py_ssize_t start)
