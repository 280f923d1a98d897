"""The colours of good, warn and bad: blue, amber and vermilion, which colour-blind readers can tell apart."""

TONES = {"": "#8794A0", "good": "#0072B2", "warn": "#E69F00", "bad": "#B8420A"}
TINTS = {"good": "#E6F1F8", "warn": "#FDF4DC", "bad": "#FBE4D8"}
