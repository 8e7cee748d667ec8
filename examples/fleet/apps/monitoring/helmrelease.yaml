apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: monitoring
  namespace: monitoring
spec:
  interval: 1h
  chart:
    spec:
      chart: monitoring
      version: 1.2.0
      sourceRef: {kind: HelmRepository, name: platform}
  values:
    retention: 7d
