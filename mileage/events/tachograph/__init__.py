"""Reading a tachograph database into packages."""
