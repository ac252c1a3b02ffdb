apiVersion: v2
name: karpenter-crd
description: A stand-in for the chart of Karpenter's CRDs. As templates, they are upgraded and uninstalled.
version: 1.14.1
appVersion: 1.14.1
