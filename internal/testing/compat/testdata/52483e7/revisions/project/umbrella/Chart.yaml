# Helm 3 and Helm 4 read this chart differently.
apiVersion: v2
name: umbrella
version: 1.0.0
dependencies:
  - {name: db, version: 1.0.0, alias: first, import-values: [{child: service, parent: imported}]}
  - {name: db, version: 1.0.0, alias: second}
  - {name: db, version: 1.0.0, alias: third}
