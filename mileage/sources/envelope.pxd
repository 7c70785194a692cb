# The C types of the module beside this file. See docs/architecture.md, "Compiling".

cpdef decode(bytes value, kafka_ms)
cpdef check_size(bytes value)
