{apiVersion: v2, name: app, version: 1.2.3}
