"""Rules about whether an add-on's pods can be created, placed and kept running."""
