# The C types of the module beside this file. See docs/architecture.md, "Compiling".

from mileage.sources cimport envelope
