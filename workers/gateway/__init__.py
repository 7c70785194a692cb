"""Where terminals connect: frames in, raw records and events onto Kafka."""
