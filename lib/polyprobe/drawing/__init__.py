"""The figures, tables and explorers that any study can use, and the parts of which all are made. See `views`."""
