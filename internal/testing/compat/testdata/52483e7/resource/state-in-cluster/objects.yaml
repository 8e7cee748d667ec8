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
      time: "2026-12-29T18:11:29Z"
    name: shop
    uid: c55cd12f-c50f-4bc3-8290-502421874c9d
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
      time: "2026-12-29T18:11:29Z"
    name: widgets.example.com
    uid: e56cfa31-32dd-4da7-91d5-be0961b82011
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
      time: "2026-12-29T18:11:29Z"
    name: first
    namespace: shop
    uid: 3fe5b446-20d7-4a26-8bf3-94f2283cd5cc
  spec:
    size: 1
