"""Tables as people save them: CSV, TSV, whitespace-separated text, xlsx and Parquet.

`batch`, `errors`, `options`, `part`, `paths` and `reasons` serve arrays too, and load no Arrow.
"""
