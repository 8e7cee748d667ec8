apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: audiences.demo.example.com
spec:
  group: demo.example.com
  names: {kind: Audience, plural: audiences}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                languages:
                  type: array
                  items: {type: string}
