retention: 90d
