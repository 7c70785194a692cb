"""Moving a database to another time zone. Others call only `timezone_move` and `local_times`."""
