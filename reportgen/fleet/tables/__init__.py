"""Text files, workbooks, Parquet files and data frames as rows of cells, with no idea of what they mean."""
