vars:
  backups: true
  tenantDefaults:
    quota: {pods: 50}
