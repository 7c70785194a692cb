# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef bint stands(piece)
cpdef bint is_standing_pace(metres, duration_ms)
cpdef bint _is_wait(piece)
cpdef bint _is_as_long(neighbour, wait)
