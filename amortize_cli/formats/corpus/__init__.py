"""Reading corpora: Parquet and JSON Lines, as a stream of validated batches."""
