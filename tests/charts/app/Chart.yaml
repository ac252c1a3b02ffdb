apiVersion: v2
name: app
description: One Deployment and, if asked for, a Service, a hook and a Secret.
version: 1.0.0
appVersion: 1.0.0
