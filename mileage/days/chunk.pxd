# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
from fields cimport *

@cython.locals(point=CPoint, times=list, lats=list, lons=list, speeds=list, odometers=list, statuses=list)
cpdef list _columns(list points)
@cython.locals(scale=Whole, previous=Whole, number=Whole)
cpdef tuple _differences(list values)
@cython.locals(scale=Whole, value=Whole, differences=list)
cpdef list _values(tuple column)
@cython.locals(factor=Whole, number=Whole)
cpdef Whole _common_factor(list values)
