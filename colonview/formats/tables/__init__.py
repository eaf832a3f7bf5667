"""Rows and columns, whatever they mean: delimited text and workbooks."""
