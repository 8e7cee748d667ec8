replicas: 1
image: memcached:1.6
