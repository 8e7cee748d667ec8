version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - unconvert
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Users' kustomizations still have the deprecated fields.
      - {path: internal/source/render/kustomize_fields.go, linters: [staticcheck], text: SA1019}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
