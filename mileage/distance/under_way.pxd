# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.distance.drives cimport is_standing_pace

cpdef _apart_m(place, other)
