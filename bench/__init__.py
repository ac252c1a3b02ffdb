"""Each benchmark measures a figure and its baseline in one run. docs/performance.md has the method and results."""
