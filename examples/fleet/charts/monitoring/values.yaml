retention: 1d
alerts:
  token: ""
