"""What a user might run instead. Each keeps only the JT808 table: no track, no estimate, no repeats told apart."""
