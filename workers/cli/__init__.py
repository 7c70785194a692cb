"""The `mileage` command. Each command parses its input, calls the library, and prints.

`commands` lists them, and `on_demand` loads the one that is run. `options`, `output` and `listings` hold what they
share. No other folder imports from here.
"""
