"""The `mileage` command. Each command parses its input, calls the library, and prints.

`main` lists the commands. `options`, `output` and `listings` hold what they share. No other folder imports from here.
"""
