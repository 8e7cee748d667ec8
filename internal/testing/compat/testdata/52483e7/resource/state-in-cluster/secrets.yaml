- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xU3W6bTBB9l7kGlC9fmh/uCN4mKDZQbCpVVYVWMCErr3fR/tBElt+9WkxSp8a+ZM6Zc2Z2ZtjCmokGQrBdQw2CB9pQZVZsgxD+d3N3++X65vb2zoMNak1bhBDAAxQ9U1JsUBgIt4CvWAe0Hb5g3WDH5Rt4gC48ylNrZMAEZ8J5dJbbDQuoql8gBLpprq/Ae4+i6IO8nJeLpLqP4ieSzqqymEMIGs0ka0buy4cqzhaLKJ0tIQSj7IHLgd6emRfZ92RGCkc9qZkso/s5qaJylS2iVRJX+bx8SNIqir+VyTJZJVl61mnML8gyK4uYVAX5SgqSxsS5ni4w+fHR9LtE/EjipzxL0tUAlflZhcdsQc681fIpyQ8Uj6WeOW2DmrP9MD89zx6SXKp/DUZEGCYs+lL4qNTA+tzoQHNb4dP2lP4Aj0tz7C6k8JkwqGhtWI9HExgcOqoo58gnq9Rr1vkdty0TfqfQZ0Ibyh13otY9WWHP8Pe0lza0Xk8b2a5TqLUvrems0dP5b3gMSBfiTNjXv+veo9JMCgih/z+4vLoOLvanWq/dfrPxGF3iz1/gjdecc+oyninXCDsPaimeWQvhdufBh+CFBwq15cZ1YesascHGXa9ojv8CCrW0qsb4hYrWlb6FWiE1COHlbvcnAAD//4esFyhNBAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"b73755f9dd1bff771543ea7cf8b3d0305529b4741cac57dff5f6b5477b8a7ec0","modified":"2026-12-29T18:11:29.59682802Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/crds-0/crds-0-1798567889255881558.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-crds-0-crds-0-1798567889255881558-history-json-0dd580bc5e652910
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wCWAWn+a2RlcGxveSBzZWFsZWQgMQpBdY9iJktahgOVdz36Z9ZRkFm85TA8MPuy5MB3F1Y7Ot5cQ331JOoTRFNTJSZOFH6rzSl1u8A1/6F0lW7JQk/Wm8e2ajuophW+J/+UwjIWS2E7XrFl0PBBPtfCAIMVRPtu5TqmjY6NwTs6wqME4gVAW0C9gkuQE7sMMsVZMeXzNVNvkmnildl6HHtzypKIzO64x7kh/E0D2Z6k+9APnixe5kpHbqKXrBWiMTBW5E5IBCiiiVsoCzGqh0Vi/4xz8gwnV5apdBkpoGlTJb8svAkHnMEz4n1keoCPNfn4bzf6RnXhtjR5ybjOz1BaXcU7sfNJIxlJCu1AiXQzJtMeGQ6hbj8xwjNd0a91eqXMhNJazyj7sXut0ULyFrgi0sLKGyE8B7/a0A1EwD7bPKBfLrF3VlBZkdx/pqYC8dlFTDS1JN9vBEbMyYKiBCdlNnWHVA5xqv4xnMT/jTHPNxwFTUiWFqCQf2s2ywvwXmzuJa+r4veg4GyCKlLUZNStD0KxG4xJv9AurQEAAP//hhQey5YBAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":406,"sha256":"5a51f65999ff33dca4192a0a967b11329e6426df96a30b881b7e7668ff723b5c","modified":"2026-12-29T18:11:29.755873852Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/shop/history/index
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-history-index-72c781e643b099f1
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wDFATr+a2RlcGxveSBzZWFsZWQgMQoemo1RZuyLEY9UBflRqQra0UaWAkD2wMYPvrbv+j189McsajhnloEt1do2myXXqQRAN65ayswvu897CNTiNhEz2S4AeQ39EW37s8IhXqdFJMP/FoqbjDQWixWbjTK91ex/G7VZPySZ0jzmYMbivR092NfXV7cY05zLjB/htkdLKuDW2+JHjH9u901M014+dztmoEa7CL3j7jSIDKrN8enSyLmWrxQEzFLUDVECVjBgjI4GHDpTDMEycdATR9lcnGfg4idP0PlMK0HQkhroJiSxzdM4JUwFk3a34JGHYiV3krzb0XpuAxPfdipbU3x8gFxdK2d1I0zgPJ15B6Uo4Tk0R9MmrOJL51FBOYDPCd1HiyiKyv8HNUgp04hFoa1J1HyxSVoQIBqo/tSdHCSJT2/J+m/FmGTDlnUarobuaBZ1GT6Gas8Nx/u0CKyrS0uwoSLdcydDFdbcwtNHSeNoMlrZyIaXNYuJkEMXS0hiNOUasFUV2Ld4/91aLmeubAO11j0kIpxrr4cfJfeBPMFXHwsuUERK+W2Yrvbiw/4Y6UCMXPHeE8Y0yNJ6oo1ki5RZ6sX5nvPWAQAA///eCFT5xQEAAA==
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":453,"sha256":"8ea8843d56f71e29c7523aa8ed9cc7727eb3c02df77a5e02e68186fc150892dd","modified":"2026-12-29T18:11:29.747295031Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/shop/history/pack-ebf85f5130336cfe1578e15ca6fdcfba
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-history-pack-ebf85f5130336cfe1578e15ca6fdcfba-1420b2a29e49e705
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wALAPT/dmVyc2lvbjogMQoBAAD//1RWifYLAAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":11,"sha256":"cd22e9e9cb232bcd0a7ef6520716c646de08edfc788ea486934fd0ee80dfa494","modified":"2026-12-29T18:11:29.578677576Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/meta.yaml
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: ""
    name: kdeploy-pulumi-meta-yaml-745d0ac998a91210
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/6yUy2/jNhDG/5e5VrJJSqLkAXJp41Pbwz5ODoKCIkcx13pw+fBuauh/L+Qm2XY3bYVibwI4Gs7vm+/jBc7kg51GwCIDfSR9cpMdI+AFQlT6BAiTf1Cj/V1FO43bcJzcVnsTcgYZ9CpSiIAXGNRoO/rzO9qBAEEwIXMucrF7zxvkHMVuI6qSN6zg5QEyGNSD1YDQma4TpW61oKrhVJrWlFLVdVMYo5tWGiU4b5Tq2l2na17XkqShUnJTE1V8B9kXCjgXG1HKDYM5g0DaUwy/OT+drSEfFqz46JbpnArBHb0KBNmCGmk5DKqPgHDm+HYi9vFwOOxGfYNnjmKvijen6oP7uL99fzo1+O7Dkdlhm8KPv/y8Vft9ZL8+7uUP4/nTtmze3NzAPGfgKUzJawqAdxdIfgSE5Ed0qU+DRe1NyBliOE4O0aU+DRZd6tNg8d0iP16P8hfBdQpxGgA71QfKXli+/REy0J5UJPNPm2CiErWs5GHZxGRsZ9fUztlqjGfR8WTI9dMjoqFOpT4usz1xRJ8oA7sMyXilTVuUudxRnZel5HmrWpmTaVvGCmq1VPAN8teXLL3/nZuXUoqmqNdwf6ldwf2MaUdDn/GnK+FbCtf931JnR7skCPGTNQ8Uw4Y+q8H1tNHTsEx9rYe/KvJ64ZN/190GGdjRpXh1vrEPtCQUKl1UgnesYp3cmaKpi0KLnW54W5lKqhYyGNWwpOS1EeYMphS/f1OnPC0vDyT//wPybAhY0eZr77wYFHGlGZ2fHPn4eEuORkOjtvQ3pe/usycl7+7n/0xkyeq6Yc0aY76UzvcZDBSVUVEBXuZ5nv8IAAD//w4vSkzUBQAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1492,"sha256":"2d57d5278abfd56f6965d313458d9ebd2f68fd55b8dbeed6aca9a6e52e3dbfd8","modified":"2026-12-29T18:11:29.584379718Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/shop/crds-0.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-crds-0-json-d677c95c9b4e64e1
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/yTMUUuFMBjG8Xs/xdh1UAmmCd44BZc5IzPNu0FLzeV0by5X9N0PnnP5PH/4/TkIYSM0jGrGIbq9OvailRnfhcYhwgsHWAbNQeBzm4Q97o8gy/ULK25i9xmI/Yy/yNsD8dquYOn2ysrfZBcJ1XUyBuvc3TfNtaLysZS6mtInS/196I3J/Iq1G+mYggsOXH4felWvFGoJKue+a4ee7XeF9xNF2Pk/BQAA//9yRfswsQAAAA==
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":177,"sha256":"81a5f8b70fb2a68f551a87be68bcfc460a7a4a418c7b6e948dd7989a5fb8f2ad","modified":"2026-12-29T18:11:29.064302116Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: kdeploy/shop/data-key.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-data-key-json-e51dc5c223f1d2ca
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAA/4yTu47sNgyG34W1NdCFkiVXAZI6xUGAADk4hUhRG2dm7IHl2UsW++6BZm/ZKil9Ianv469nuJetzesCkxmAT9e2ywYTkM45io8Kc0WFFEeVbDaqhFqMi2IqCgxwym3/dl1geoa2522XAhNYbYMyVtn0m4mTMZONf8AA9AQT8PzTdl0W2WDoFfu1wQRlXQRebi/42Hoz3kpTuv9PtZQwejJZvLdF21DCmMnQyHFE39tsrCg3gQnGFHwYiYPjOlI17EpgTVhMScnp2odscpLcpI+5Pd3Pn/jrssuy9yMxo5VaSwjRuJyTJ7bG6hS8CWP0CQZYHzrGBFiWJ5zxiIFZzuvl4e+7o9Tc/Aq3lnW+azB9f5d7eMrnE/wYYKW/hPuw789wnJdu7td8lnbJ3NUu+dyR2p/rBYbPLcG96czrdeP++QY+wHXu5ew9F2OrYq+rQmKnok1aeW3RmjgipwIDFOFT3m6rwrFU6zPWYpE9s5Yco7Ve55gxW+6jRBaYIDu2QRzGULLPTEIj0Vgwok7J2C5kPl9OM887TPt2lZfhGe629XrpxZdZHndZOkI7HGM7zF3OG/XP17av52/yCvWL1HmZ976TDwkPc7mTvR3kMZ8vJznwev5vJ7c0dSuvWXqXJD5wzc4oZ0tRWPKokilekegUDEWrjfkqybPz1lTtdQ2puDg6xzZxNOSLD5k+JUm/MsH6kogkkWCKxqda03ir8PBvKV9h3lz8fiN9I3+NwkcG3mTUeWv7/8f/uB7vAlwVT4hBWV1GhdkGFak6lbBaGx0Xz/xVgMkUe/RrDakaFJKMJEGqxkQ++E8BVZNDNMiC5Ez1icXaIsnpktGRhZcfL/8MAACcsX5zBAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"contentType":"text/plain; charset=utf-8","modified":"2026-12-29T18:11:29.773281811Z","sha256":"20c60623d2ab31fe252ecc0bf03041ae0e4fdaf721c2ad5bcaf2922d28d291ea","size":1139,"version":1}'
      kdeploy.io/state-key: kdeploy/shop/inventory.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-inventory-json-a7d88964d785b4fa
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/6RV227jNhD9l0HfKtkidSeQh2IXW2yBdtGmbbYOAoMmRzFrXViSMjYJ9O8FbcsX1Juo7ZNIcETOOXPOzAts0VjVtcDiAMQaxUZ3qnXAXsA6LjbAoDOPvFXP3Kmundt1p+fWiHDFLUIANXdod+ENb1WFdrd2qkFgQCOahYSGtPyVFIwQRstZHqVZlpM4XUAADX9UAhhUsqpoIlaCYloQTORKJhnP8yKWUhSrTHJKSMF5tSorkZM8zzCTmGRE5ogpKSE44YBtPKNJNotgCMCiMOjsUptuqyQa64G5J+2z09xavTZ8h8M67tAfWl47YLAl7JcOo78Wi0XZihu2JeynudDf/bh+th+/mG8/mk/s/W+L3N19dvTuna3/uP3wp5t//+mHx89dYsq7n29uYBgCMGi73gi0wO5foDctMOhNy3Rf941i1ohwxS0yZtedZkz3dd8opvu6bxS7dVxsGLPrTofWHEkXvXVdA6zitcXgiGf/z+Fzu6teAMIgdyi/Uo0sjQtaluXCF6OTqlITQofgXwAZiWebfoWmRYeWMYkV72u3TJYxXUY+ywMiZ3oMQPl0ueRRmicYZplIw6SKspAjoWEhkzyNkoJizuEf4K88BwGoVvduV/vlUrUOTctrYC9DcCabZBbTvWi63o3hR3ecHb/FaJancZJPYnQMncToGYFPvKnnW8redW2lHj+oGhk7GHJk8lIbr/4LAWhu0LseevM/pfm63LIszktaxFPYOcVOoueg+2sKOAruutJiKiRJSBZiQbIwkTGGPEqKsEoJKanAgsReo2PbONjsutLewJ/TOEpKSqbgP8VOwv9qib85O8UvvNE1zkTXzLeE3Sn5iG6vH2Z9e6+UsV+h6uL8QMhbV1/4j2v1+zhx4DITCGCjWgkM9in5loSOS+64b8w1X2G98/BGoq67p5nq5vtVs9euT843/Zbvps8Iw2+t5sL3/DHEahT+UqueERgZhuDc9f89Sf+Wn2cHBv328ulhmtfOOH3F66MGYZJvrwj2aAzGJppAm06jcU/vUWMrsRUKdzU5p+z+YaykX51q6Hd74u8fhjcnU5mWUZ5kk6xyih0egrMXX4ZhGP4OAAD//wpdxPLkCAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":2276,"sha256":"1b7fc63433f67ef9ebf2f0331436c67f5ca03759e8293e0cf26ea12f904f7aa2","modified":"2026-12-29T18:11:29.715895403Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/shop/src-base.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-src-base-json-ed3b87d358f6342d
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xU3W6bTBB9l7kGlO9Lmh/uCN4mKDZQbCpVVYVWMCErr3fR/tBElt+9WkxSp8a+ZM6Zc2Z2ZtjCmokGQrBdQw2CB9pQZVZsgxD+d3N3++X65vb2zoMNak1bhBDAAxQ9U1JsUBgIt4CvWAe0Hb5g3WDH5Rt4gC48ylNrZMAEZ8J5dJbbDQuoql8gBLpprq/Ae4+i6IO8nJeLpLqP4ieSzqqymEMIGs0ka0buy4cqzhaLKJ0tIQSj7IHLgd6emRfZ92RGCkc9qZkso/s5qaJylS2iVRJX+bx8SNIqir+VyTJZJVl61mnML8gyK4uYVAX5SgqSxsS5ni4w+fHR9LtE/EjipzxL0tUAlflZhcdsQc681fIpyQ8Uj6WeOW2DmrP9MD89zx6SXKp/DUZEGCYs+lL4qNTA+tzoQHNb4dP2lP4Aj0tz7C6k8JkwqGhtWI9HExgcOqoo58gnq9Rr1vkdty0TfqfQZ0Ibyh13otY9WWHP8Pe0lza0Xk8b2a5TqLUvrems0dP5b3gMSBfiTNjXv+veo9JMCgihvwz+v7oOLvanWq/dfrPxGF3iz1/gjdecc+oyninXCDsPaimeWQvhdufBh+CFBwq15cZ1YesascHGXa9ojv8CCrW0qsb4hYrWlb6FWiE1COHlbvcnAAD//7DG1SlNBAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"cc12cb48616ec9cc7b5c1839e0cb91519d63fee071b853e83bb1a824b1fe10aa","modified":"2026-12-29T18:11:29.728388632Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/src-base/src-base-1798567889706423431.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-src-base-src-base-1798567889706423431-history-json-c4644ed5056d9c3a
    namespace: kdeploy-system
  type: kdeploy.io/state
