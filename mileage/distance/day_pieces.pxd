# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef _across_midnight(earlier, later)
cpdef _speed_kmh(edge)
cpdef _doubt_beyond(day, end)
cpdef _fit_doubts(day, pieces)
cpdef _doubt_by_last_report(day)
cpdef _unsettled(edge, end)
cpdef _metres(share)
cpdef _position(edge)
