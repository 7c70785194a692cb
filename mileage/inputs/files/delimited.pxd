# The module beside this file is compiled as it is. See docs/internals.md, "Compiling".
