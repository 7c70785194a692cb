# The C types of the module beside this file. See docs/internals.md, "Compiling".

cpdef str folded(str vehicle)
