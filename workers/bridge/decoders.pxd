# The C types of the module beside this file. See docs/internals.md, "Compiling".

from mileage.inputs.messages cimport envelope
