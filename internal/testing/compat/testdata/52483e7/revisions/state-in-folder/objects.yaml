- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      kdeploy.io/deployment: shop
      kubernetes.io/metadata.name: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:15Z"
    name: shop
    uid: 76343552-f9ee-4f54-90f0-ee09e529c149
  spec:
    finalizers:
    - kubernetes
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:plural: {}
          f:scope: {}
          f:versions: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:15Z"
    name: widgets.example.com
    uid: c4ad9a0f-cb18-4fbe-a170-c426ae668f47
  spec:
    conversion:
      strategy: None
    group: example.com
    names:
      kind: Widget
      listKind: WidgetList
      plural: widgets
      singular: widget
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      served: true
      storage: true
- apiVersion: v1
  data:
    target: disk
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:target: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: first-backup
    namespace: shop
    uid: 6b02a53c-02a4-419e-9633-aa9418553cd1
- apiVersion: v1
  data:
    edition: e3
  kind: ConfigMap
  metadata:
    annotations:
      helm.sh/hook: pre-upgrade,pre-rollback
    labels:
      kdeploy.io/hook-of: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:edition: {}
        f:metadata:
          f:annotations:
            .: {}
            f:helm.sh/hook: {}
          f:labels:
            .: {}
            f:kdeploy.io/hook-of: {}
      manager: kdeploy
      operation: Update
      time: "2026-12-29T17:57:31Z"
    name: migrated
    namespace: shop
    uid: b88d0c87-73c9-4623-86dd-769092cfa8c5
- apiVersion: v1
  data:
    target: disk
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:target: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: second-backup
    namespace: shop
    uid: 7a5bb44d-a8b1-4664-839b-271ba4fcdcb1
- apiVersion: v1
  data:
    edition: e3
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:edition: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:32Z"
    name: settings
    namespace: shop
    uid: d03b51e2-7ef4-46bf-9e36-63c69481f702
- apiVersion: v1
  data:
    target: disk
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:target: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: third-backup
    namespace: shop
    uid: e2de6c47-5506-4349-a507-6b42a33fdfab
- apiVersion: v1
  data:
    text: |
      blank lines follow
    values: '{"imported":{"name":null,"port":5432},"limits":{"memory":null}}'
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
          f:values: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: umbrella
    namespace: shop
    uid: 274d2719-15de-408c-80d9-d0ce216b8944
- apiVersion: v1
  data:
    password: VVZ4TU5LSGlNdjJIdHJ5NVE1TG0=
  kind: Secret
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:32Z"
    name: login
    namespace: shop
    uid: 19b2bf60-5894-4ff0-81e9-ab17f24f5080
  type: Opaque
- apiVersion: v1
  data:
    password: SE9UVnZlQXlpSnRwQ3JQOVZhZEE=
  kind: Secret
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: umbrella
    namespace: shop
    uid: 8a92dfda-3d5e-43e9-8445-83f94668b403
  type: Opaque
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: coordination.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: umbrella
    namespace: shop
    uid: 6849dd03-952c-49fd-9984-908897e29643
  spec: {}
- apiVersion: example.com/v1
  kind: Widget
  metadata:
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
        f:spec:
          .: {}
          f:size: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: first
    namespace: shop
    uid: 598c492a-f68e-4921-9a3f-4c9e7f1f2da1
  spec:
    size: 1
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: admissionregistration.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-29T17:57:17Z"
    name: umbrella
    uid: db8e5534-4ef6-40df-b263-e8ede05c7d67
