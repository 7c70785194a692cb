# The C types of the module beside this file. See docs/internals.md, "Compiling".

cimport cython
cimport c_math as math
from fields cimport *

@cython.locals(above_m=double, below_m=double)
cpdef note_long_step(CGpsState gps, double chord, double length_m, double by_speed_m, double step_s)
cpdef bint _is_straight(double chord, double added_m, double by_speed_m)
cpdef double _in_town(double m_per_s)
cpdef note_by_speeds_alone(CGpsState gps, double length_m, double step_s)
