"""What is worked out from changed days, apart from the transaction."""
