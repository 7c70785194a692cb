# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cpdef str folded(str vehicle)
