"""Plans, customers, and the statements that are cut from the timeline."""
