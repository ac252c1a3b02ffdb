"""The lock file: add-on versions and schemas recorded from EKS, so that synth and check can use them offline.

Importing this needs no boto3. ``eksready.sources.lock.offers`` is the part that asks EKS::

    lock = find(folder)                               # empty if there is no file
    version = lock.pinned("coredns", "1.34")          # None if it is not locked
    report = rules.evaluate(lock.applied_to(cluster))  # cluster.version must be set
"""

from eksready.sources.lock.file import FILE_NAME, Lock, find, load, save

__all__ = ["FILE_NAME", "Lock", "find", "load", "save"]
