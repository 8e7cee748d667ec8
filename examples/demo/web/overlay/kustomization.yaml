resources:
  - ../base
replicas:
  - {name: web, count: 3}
configMapGenerator:
  - name: web
    literals:
      - CACHE_HOST=cache
