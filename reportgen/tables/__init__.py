"""Text files, workbooks, Parquet files and data frames as tables, with no idea of what they mean."""
