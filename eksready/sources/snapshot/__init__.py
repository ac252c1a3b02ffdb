"""A cluster in a file: the replies of AWS and Kubernetes, cut down to a list of fields, for the live source to read.

The live source cannot tell a snapshot from a cluster, so both give the same findings, and a later release draws its
own conclusions from an old file.
"""
