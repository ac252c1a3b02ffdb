"""The lock file: add-on versions and schemas recorded from EKS, so that synth and check can use them offline.

Importing this needs no botocore. ``eksready.sources.lock.offers`` is the part that asks EKS.
"""

from eksready.sources.lock.file import FILE_NAME, Lock, find, load, save

__all__ = ["FILE_NAME", "Lock", "find", "load", "save"]
