"""A reader for each kind of vector file. Each gives the features of a layer."""
