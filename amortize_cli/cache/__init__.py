"""What is known of each class, in memory and in Parquet shards."""
