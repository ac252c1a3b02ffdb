apiVersion: v2
name: karpenter
description: A stand-in for Karpenter's chart, with its value keys and the shape of its pods.
version: 1.14.1
appVersion: 1.14.1
