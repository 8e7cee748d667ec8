apiVersion: v2
name: db
version: 1.0.0
dependencies:
  - {name: backup, version: 1.0.0, alias: dump, condition: dump.enabled}
