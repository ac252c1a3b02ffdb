"""What the pods that a cluster depends on would meet if they were created again."""
