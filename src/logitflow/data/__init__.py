"""From a file to a clean sample: readers, R's expressions and the declared cleaning steps."""
