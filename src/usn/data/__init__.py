"""The `Demonstrations` value and its Parquet format. `usn.demonstrations` is their public door."""
