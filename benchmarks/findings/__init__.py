"""How much of the money that a fleet's month bills wrongly lies inside findings, and how many sound trucks have one."""
