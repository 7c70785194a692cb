"""The processes: bridge, Celery workers and the command line."""
