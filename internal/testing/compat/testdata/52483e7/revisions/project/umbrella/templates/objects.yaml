apiVersion: v1
kind: Secret
metadata: {name: umbrella}
stringData: {password: {{ randAlphaNum 20 | quote }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: umbrella}
data:
  values: {{ pick .Values "limits" "imported" "later" | toJson | quote }}
  text: |+
    blank lines follow

---
# Helm 4 sorts this kind before the next, and Helm 3 after it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: umbrella}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: umbrella}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: upgraded
  annotations: {helm.sh/hook: pre-upgrade}
