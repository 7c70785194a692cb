# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef part_way(start, end, share)
cpdef _wrapped(lon_e7)
