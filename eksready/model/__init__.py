"""One description of a cluster, whether it comes from constructs, a plan or the live cluster."""
