apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  url: "https://app.${{ vars.domain }}"
