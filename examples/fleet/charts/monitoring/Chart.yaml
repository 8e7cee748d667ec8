apiVersion: v2
name: monitoring
version: 1.2.0
