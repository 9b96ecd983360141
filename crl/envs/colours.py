"""The colours of every map."""

WALL = "#d4d7dd"
HAZARD = "#f6b8ae"
START = "#c4e6c3"
