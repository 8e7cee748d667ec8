service: {port: 5432, name: null}
