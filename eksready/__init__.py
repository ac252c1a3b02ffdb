"""Amazon EKS clusters whose add-ons come up the first time.

The supported interfaces are the ``eksready`` command and the ``eksready_cdktf`` package. This package's modules are
internal.
"""
