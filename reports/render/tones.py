"""The colours that every format shares."""

#: The neutral ones, which the page's style sheet has under these names.
GREYS = {
    "ink": "#1C2329",
    "soft": "#525E68",
    "axis": "#8794A0",
    "rule": "#DFE4E8",
    "grid": "#EAEDF0",
    "wash": "#F4F6F8",
}
INK, SOFT, AXIS, RULE, GRID, WASH = GREYS.values()
#: Good, warn and bad are blue, amber and vermilion, which colour-blind readers can tell apart.
TONES = {"": AXIS, "good": "#0072B2", "warn": "#E69F00", "bad": "#B8420A"}
TINTS = {"good": "#E6F1F8", "warn": "#FDF4DC", "bad": "#FBE4D8"}
