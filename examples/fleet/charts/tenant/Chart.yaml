apiVersion: v2
name: tenant
version: 0.1.0
