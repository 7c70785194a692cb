"""Time one method of `mileage.Database`. It uses nothing else, so it runs on any release.

Standard input has the method's name, its arguments and its options as JSON. Standard output gets what it took.
"""

import json
import resource
import sys
import time
from operator import attrgetter

from mileage import Database

if __name__ == "__main__":
    method, arguments, options = json.load(sys.stdin)
    with Database() as database:
        database.zones()  # loads shapely and connects, which is no part of any answer's time
        began = time.perf_counter()
        answer = attrgetter(method)(database)(*arguments, **options)
        took_s = time.perf_counter() - began
    rows = answer if isinstance(answer, list) else []
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    json.dump([took_s, megabytes, len(rows), round(sum(row.get("distance_km", 0) for row in rows), 3)], sys.stdout)
