# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *

@cython.locals(point=CPoint, times=list, lats=list, lons=list, speeds=list, odometers=list, statuses=list)
cpdef list _columns(list points)
@cython.locals(scale=cython.longlong, previous=cython.longlong, number=cython.longlong)
cpdef tuple _differences(list values)
@cython.locals(scale=cython.longlong, value=cython.longlong, differences=list)
cpdef list _values(tuple column)
@cython.locals(factor=cython.longlong, number=cython.longlong)
cpdef long long _common_factor(list values)
