"""Amazon EKS clusters whose add-ons come up the first time.

The supported interfaces are the ``eksready`` command and the ``eksready_cdktf`` and ``eksready_sandbox`` packages.
This package's modules are internal.
"""
