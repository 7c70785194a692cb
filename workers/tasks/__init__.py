"""The Celery tasks, their queues, and spreading work over them."""
