"""The look of every figure. Lengths are in points. Solvers' styles are in `results/styles.py`."""

WIDTH = 245.0
"""3.4 inches: one column of a two-column paper."""
PLOT_HEIGHT = 132.0
MARGIN = 3.0
FONT_SIZE, SMALL_FONT_SIZE, NOTE_FONT_SIZE = 8.5, 7.5, 7.0
FONTS = ("STIXGeneral.ttf", "DejaVuSans.ttf")
"""Of those that come with matplotlib. The second has what the first lacks."""

INK, MUTED, ALERT, GRID, FAILED = "#222222", "#666666", "#b93a12", "#e4e4e4", "#b5b5b5"
HEAT_MAP, HEAT_LEVELS = "viridis", 64

LINE_WIDTH, EDGE_WIDTH, AXIS_WIDTH = 1.1, 0.7, 0.5
MARKER_SIZE, CROSS_ARM = 3.8, 2.2
MAX_MARKERS = 16
"""A line with more points marks only some of them."""
BASELINE_WIDTH, BASELINE_DASH = 0.8, (0.8, 1.6)
HIGHLIGHT = (("#ffffff", 2.6), ("#d55e00", 1.4))
"""The colours and widths of a line that shows on any background."""
