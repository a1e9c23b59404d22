"""The two front ends: the page and the command line."""
