apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ index (splitList "/" .Template.BasePath) 2 }}-backup
data: {target: {{ .Values.target | default "disk" }}}
