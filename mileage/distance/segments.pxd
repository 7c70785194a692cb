# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cimport cython
from fields cimport *
from mileage cimport geo

@cython.locals(point=CPoint)
cpdef _add(CSegments day, points, CSegmentRules rules)
cpdef _measure(CSegments day, CPoint last, CPoint point, CSegmentRules rules)
cpdef _read_odometer(CSegments day, long long reading_m, long long time_ms, CSegmentRules rules)
