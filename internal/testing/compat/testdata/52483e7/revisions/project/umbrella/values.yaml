limits: {cpu: 1, memory: null}
---
later: read only by Helm 4
