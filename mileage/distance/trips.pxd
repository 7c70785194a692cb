# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef _kind_of(piece, stop_ms)
cpdef bint _has_kept_its_speed(silence)
cpdef list _trips_of_day(moves)
