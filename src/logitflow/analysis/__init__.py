"""From models to tables. A table is a list of rows, and a row is a dict."""
