apiVersion: v2
name: eksready-objects
description: Installs the objects in its values, so that Terraform can plan them before their CRDs exist.
version: 1.0.0
