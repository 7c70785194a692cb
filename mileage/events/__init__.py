"""Events from tachographs and platforms, with the drivers and organisations that they name.

An event's position goes through the days' transaction like any point. The rest is stored as it came, and is resolved
when it is read.
"""
