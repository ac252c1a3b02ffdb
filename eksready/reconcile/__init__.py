"""The pure step that decides what to do next about a cluster, and the one driver that polls."""
