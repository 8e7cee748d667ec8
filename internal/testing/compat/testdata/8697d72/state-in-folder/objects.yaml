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
      time: "2026-12-25T17:13:51Z"
    name: shop
    uid: 08f64464-9c43-401c-bf91-9fd285cfa507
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
      time: "2026-12-25T17:13:52Z"
    name: widgets.example.com
    uid: 091fefe8-c9f4-4d2e-89d6-4f0d8b1c4d10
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
  kind: ConfigMap
  metadata:
    annotations:
      helm.sh/hook: pre-install
    labels:
      kdeploy.io/hook-of: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:helm.sh/hook: {}
          f:labels:
            .: {}
            f:kdeploy.io/hook-of: {}
      manager: kdeploy
      operation: Update
      time: "2026-12-25T17:13:53Z"
    name: installed
    namespace: shop
    uid: d3c57943-bd65-48e6-88e7-d944858e2d32
- apiVersion: v1
  kind: ConfigMap
  metadata:
    annotations:
      helm.sh/resource-policy: keep
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:helm.sh/resource-policy: {}
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:52Z"
    name: kept
    namespace: shop
    uid: 638a3bad-9b33-41d6-984b-ecc944d030dc
- apiVersion: v1
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:52Z"
    name: pruned
    namespace: shop
    uid: 00b2b84f-4e31-4508-bde5-bb39c6a9aab2
- apiVersion: v1
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:52Z"
    name: remote
    namespace: shop
    uid: bacae407-537f-443b-ad62-1b30a503ef44
- apiVersion: v1
  data:
    themed: "false"
    token: sample-token-8fj2
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:themed: {}
          f:token: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:54Z"
    name: settings
    namespace: shop
    uid: 8c8e7afa-1390-4bd0-8d6e-3eed41f0652e
- apiVersion: v1
  data:
    password: bWgzNUhVZ0M2VEdwVmd3VUJlVHA=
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
      time: "2026-12-25T17:13:54Z"
    name: login
    namespace: shop
    uid: 3b048c28-198b-4cf0-9bf8-6952e799b387
  type: Opaque
- apiVersion: v1
  imagePullSecrets:
  - name: registry
  kind: ServiceAccount
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:imagePullSecrets: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:52Z"
    name: web
    namespace: shop
    uid: ab9be5b8-7416-4bec-98d8-42aeb45037e6
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"main"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:54Z"
    name: web
    namespace: shop
    uid: a60e0f97-98c5-46d1-9d33-4635b74845bc
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: web:2
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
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
      time: "2026-12-25T17:13:52Z"
    name: first
    namespace: shop
    uid: 9947cfd6-f309-4013-8198-f887b47a5bf7
  spec:
    size: 1
