# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef _matters(part, whole)
cpdef _bill_run(bill, run, verdict)
cpdef _flags_of(odometer, measured)
cpdef _what_it_proves(verdict, assumed_unit)
cpdef _is_jumpy(gps)
cpdef _among_jumps(gps, billed)
cpdef _beside_a_teleport(whole, billed)
