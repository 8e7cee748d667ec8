- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xUXW+bQBD8L/sMKE0Tt+GN4GuCYgPFplJVVegEG3Ly+Q7dB01k+b9Xh0ma1NiP7MzO7N7usoMNEw2EYLuGGgQPtKHKrNkWIfz05ebr9Wx2c33lwRa1pi1CCOABip4pKbYoDIQ7wGesA9oOX7BpsOPyBTxAFx7lqTUyYIIz4Tw6y+2WBVTVTxAC3TazK/Beoyj6IC8X5TKpbqP4gaTzqiwWEIJGM8mak9vyroqz5TJK5ysIwSj7zuWd3oGZF9mPZE4KRz2pmayi2wWponKdLaN1Elf5orxL0iqKv5fJKlknWXrWacwvyCori5hUBflGCpLGxLmeLjD5+db0q0R8T+KHPEvS9QCV+VmF+2xJzrzV6iHJ3ykeSz1y2gY1Z4dhfnieAyS5VP8bjIgwTFj0pfBRqYH1sdGB5rbCp+0p/QEel+bYXUjhM2FQ0dqwHo8mMDh0VFHOkU9WqTes8ztuWyb8TqHPhDaUO+5ErQeywp7hn2kvbWi9mTayXadQa19a01mjp/Nf8BiQLsSZsM//1r1HpZkUEEL/Obi8mgUXh1OtN26/2XiMLvHXb/DGa845dRmPlGuEvQe1FI+shXC39+BN8MIDhdpy47qwdY3YYOOuVzTHfwGFWlpVY/xERetK30GtkBqE8HK//xsAAP//m1RkvU0EAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"50372358f32cd877ad2663f2b1cf5d8baf0f577d80ecd1fdd6008f71b820d2b4","modified":"2026-12-29T17:55:54.957373942Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/crds-0/crds-0-1798566954734561837.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-crds-0-crds-0-1798566954734561837-history-json-0050f144b9c444d9
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wAuA9H8a2RlcGxveSBzZWFsZWQgMQqqfunHJMVcKSqIkCU+Fi8+wqY8la44swD0BP+bHm4w3jDuwcR2PTr37ao9cus5n30P1JU/7D3+YgEitqsXdF7ksSx5aORuarxrGcgdZZqUuRqnhY6mjnFMsP8LeXaqgF1coChr56FbpmpnHOT8M4KncdM/zttmIwsLpnx2Dkyhsgs2Afs6j2CLBvRS+ovulgpGRYCBKXsuLbzmcm0yVUP5hNKdBRzAsqSvZDVdOJPMQqKQWL9F+N3qUmk4h9rmEam0yIO+T3Lq2KE8BYe2fuDVeVwlvji5EQTB2BvUe6Yd+pCmEX1YMpJ/1SaEaXDTl8pHcekWobFp6rhZEoFoAx3td/FLWwysr5ojaVP20m/YTFXnt6jHv79zzEIaJuQFttf65Amhwl4NESEqijhLg2hsHy7C2fDa03y9Xjvwj6xM9AKpMirCEKaU+RCcFuQ0qHPsp4iOXcADq03nwo0fBXE7bmC4YiS3331Yw4niaaoHex4959pHZTbQIG2FOho32cy9MZb/3ppI+y0SlKEYW+T1CbsFtZvcbJukFJApVMoMyddp0Y0blLX8ckczXhc0AEmrXthhoVHV9UhP8HIPRXCNx71mOLI7+y829MYZ4S2Rn/7SHtjQLUTT+xUU2FVpx0Wz72OYtH6CC29SXdDUbSJAMNaJlpQ39YXbot6F7MuR0Soo+lFn/+jvIIM+VqTDWjy/XHUAMnKhJwy9DfL8dqloOECS0XPUGtIdeTvs0tj+w1upcrSc1AayF+GHnAenFZxjZY1MHp1mHxLeNijqV/9mVsZIyj8KfBOmmMKO5+5OlE6gCuScDioyH9XbPVJV0pcrkN2boKPSpVXXKKNWlbZCDDFtKxfGkYXHoZaB1gx8ZR3oQa0ZEC49da4RAG9hqwYDgHoKDeMqHUxzvxk6v8zz/mnTrp76eyx1m4x4SxNU1dJ6wp5efycWkluxMnJeNtSN2WV5GYOlIq85cwEaqwrtCMN9qu9pkPuAvPIG7vvfh9QEc6YJ7s3pRrg8U64lzUp0YNT7yIHP8TWQGwlCtQ7SvH1G1dDL5AHfqx3vTAEAAP//UY81ni4DAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":814,"sha256":"bd278aa258ec5a0205b7a41fec88735ed6fff97a46986ce51e791d31b1accba7","modified":"2026-12-29T17:55:59.200970355Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/shop/history/index
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-history-index-72c781e643b099f1
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wDVCCr3a2RlcGxveSBzZWFsZWQgMQq3OYrKXpJjFSUJFnbmP8wib88Mj0s4sxBdbYhw2u5crQpEP+sRCO95vVAnZOHb6cvybuWhtDy9Ufru8R6gZVFY/5IbGkyXYqwsNUFwDRrvbY6wkNEq4Jh7OIisbfQUbWcWimZJZI+mCotme0SgXlwJeM80m5SZRI+Viv8C/hIyp1Fz2Jss8CQXXHboDdDHXvxLI1s3Yz1Cj2EhK9ceWiIkwU2gPq/DdbIj9XGF5Zol6arp9cfWyB1Ifdig657I2yFo6UmFfnHwMFlQMj5wzJ8sch2x07xGATktp0QDJ15cKkgUHWWiGb/HYWtkc1nWOCu+xio01Z2oFEtww/xAFQHplEVLd85UE8mQJ1p/gaBibg/NDh8+br5fHItgIk9tsG/Pwx5TXClco7wrnXbVxUvVD4MypH2AjZ8IpIzR98ewNDeY87XhZPfCZJrDMiPwzpxhZLe9J1TXsenyEJPvEqsTEIaiFbeoPEUjb4pHamZQzlNSwK47++wE+YyBqXvzxNezGp2PMjozW1oGBN3f2YGHu8db3HCtwEeT0MB69UlScIN67+zZDT1T3hXQFLPoeeWw7IuggdCa9zky+pHhOB6RIeiIwp3d+56tgHrpm3dDEXhhEltYCBNdqd4ooFhWe6qzrWGs79aXStViqFmZOkbf0dw7JlGv422Be/d5f44Mni/6oB7juS+JPyYx40IDw3rtFTrEbd8iQIOeLZy2BTeCw5bCXu4QnZyUOHe/F/SzDoqF1tPqWIQFElvHdHBKfbncABBoV8J2G0iwdVckThNFc3A/EnW3lCt/o3RMSoFPGHEgqizJ8W99s/MaQbDewf2SBvvzkGnWZM2DGpZHNggQjb3X8ERkSZRFeLRSfhkO4t70Fxbd+NyKQfXYoJtSqchIYlGY5HUsdHbCDiRk4Zu+0fdeevNQsQ2ZNmk7A0V7Pd86oQ2ZVzWfYu+fKjyTvmL6se9LaxHqUbU3NKxLTtRbL5f8nHCAFBp/TxszcgLsUZwaPfU7E3fEXE2Fx6J3xLAg0uLfed9UH61d9gCxVOYbYOVQK7E3G1GrwTod+jkZVNPbJaUnqElTOVay5Z+xNgHwgL3Z+Ax+0WcmvBHw7uruNpCx8pZYjKdM02MaLYHCnzxYNeKx0/B0ulSrzWLcW/pwSPcM8Jj8Hxjlx1AyvurNayNzRHpn/Iao0QH0c87r8LtNFPDSKApESGWMTLQICIh8aRGqyTDx9FkMTvC/iRWjfxsZr8/tbpaxL11G0evrFIxR6EibOZ4iAgL/V4ya5MLuz4EC5BBjb985VHuVO1ZjIbAMMIqtjlB3QrBcTPOZr4e7akFpJfFMiJ9RBdK2M05yUbZDHZAb+LTGCSE6qqr9H6euaFIPrwfIhOmToxHkNIRKHk7Evtf7XWADWo9Ym9z/uRDs0tAhUSQLALoq/hr6JJQNe/sxZEtytSsWpv7a7Mlpgsa7Mw3slQRMxielW1B9dxRIhNXqJQl5olBVJrq4tTPF0ZnXGS8Gnj1e3LTsWhVOkB39knkx34NR30zYPGmX/LDovckp3rlmkNQj2O6Rg7V+ITZ/lSqLRFsLsLYeV3lWl/L9ZXQeOh/lnGNt8cb6nNAsRoKkBkRdZL24UQiDdE2liZ9YjgvVHYJVP0rAlsDdgBBBRRnh9lNsbSyoodHjbLPLFxFzHdQ5INQsyxPnJqqNUIprRo8DJJ3XfBBb6ICUuTwOVyrrtBaMsY3ikxSnBqYJ+rY9yip2dwMVir3eojLSw8/UufS7N122TI9t657AD9FHnnPIiWn0Cqq4PPAPQZ3CVIQiIoqXtaOSFZkNVVrVQSsnClF6siHyMElG6EVU3jJxPxIrbDk1rWiSu2yblgprAaq2TcrKlj/X20jd4rGCgVA1GDrTaXT1xIj57soe9WxJAe4kSAriklfThGYZE+fHkxu8cMK2uvjpBG7Q3TrXYFCnvrqkKRN6UiYBDuDreU/UcUDVLuGP9XhL5BjsEY9IQeT5xsQFGZCuXnobMpkVOfq+q8ut9bm6hoMyAAl3H8M2UxxhGR7rClHB2mAifcpl7eqaKL81MWaiEJgW5hITskQjxzzOsLgQf/CbvW/niKGriHFiYhrR553LE+YYlKrsKOzdCg7VaawZHgvABW6R2lFYjO4CynmswfuLnaGT073L4owWWJRVmsU8CHdLqtDKNTrcwCFiJQytDnla2UnDdq4UwMRalkmlg7TuhRHyWPpkZocvPohv9xy7vRqTLypYl/r1x3Y9W/0gkaRbJ4r4JSlj/iWr78XKKTC9WBet1ayR3YG+NqJurQV9IV08OsPVV6u/DOzKnm848llXNORHzGE94J8mDqz/f4vu4DXpaxDcOVjx8Ix1V/et+VGegeeqiHtI1zxgijSjGIog7Haz0H80QUYnWY3Ll44ZfIqlyzR++t0HIqBSB2qMzGS3ojNQyKDGBWPGuMG9QldVOydBJC081/hZGblk2iwcIehDyizoZ1lYDZ1hUEKv0pjwxcYouJso+RE0nGpnR7H7HBCW0C6F5BUmwj7nt51KLHtNIUgbT6sDV+hTDT8mgyhPp2WJGRVFPVyCm5k6HMFZ5fYNs+vXCNjacAJ96+Pe8rLW/OobIJITctqVj8HbN+GD/yujak2TmukOq/nhwd/fYIVxJLzGKx8apB7jep8S96zGrrPw5E3v+MYJCa5jAvsNQXdWUp7+awUkBN1m3hQQnPoo/CZtr82wT0hQlH/4Klgm/r0t020pmPnjOv/m+iRroqtDHYQ9ddBErrdcuozzu/NKM82hz2F4DDAvYKDmMB9dCzXi28yS7Iak+ZbTfUJr4T/S6ct0K61unxEYMBmwry71DBnJM9MyjdERt47mEzWENH1xZysPiu71auXacvw2eSpRPhohRMACujdfF16DvmIlteF1mRkLS0HYn8hmBVxN7/3lRS9fSYViWIBy1W8Nc/nGnF10MJw2npn+fqirXkydkHWQ3kO7J9yKA0YIvxJFoi0BAAD//x7nFKbVCAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":2261,"sha256":"b374992843c499e15e2223e91dce0d1eb03efdcf52e25ed1dd0b3b6ade4e9be9","modified":"2026-12-29T17:55:59.176916662Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/shop/history/pack-4985c0b0e2f8e722229d1e4a62dae0f9
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-history-pack-4985c0b0e2f8e722229d1e4a62dae0f9-ad0553d45765e03c
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wALAPT/dmVyc2lvbjogMQoBAAD//1RWifYLAAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":11,"sha256":"cd22e9e9cb232bcd0a7ef6520716c646de08edfc788ea486934fd0ee80dfa494","modified":"2026-12-29T17:55:54.870373348Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/wB4A4f8a2RlcGxveSBzZWFsZWQgMQp8qAEJOWVPCvZ1X8jwL33KYedtTvjxOeX5OVdGUx6OcF00804+eQJbeFLDORoLtl8hccWHBczNmzIqes4yB6og6BamDei0JjX1dCAuIiBtYZHBZnKElT/7cwIw9OxgOowVX+aaEz2fzTN/2a4HKZzfGNH5PmU8jJtGkEPxBRp352gNOc2IJbmpeG8/Wsw6W7LeDvVpIHdN6mMR0YFF+f/8OgHxKv1l5ADc8kmesrSGyEEuMZwwsQ5EHDpvVgp3qUXQeAzOaABUiJp/EqFtiyejRY2rGNoxh87ezfryAjie+Pdv9vjmP/0fFQH8XKDr58TcXsjK1HqG2xyTHu23LzEkz4Q56wT4Ra1CoCuhENEpBUGbFeEaHffLSWneWJYcbHESC7Zbbaf+CeBfFWFLljTsK8OiQxUY1z5C7U/H+69C4qU9NPK98eEQrIO0V9NurqE9iifR4n/Ap33ysTMaC6aUmPn96XfgFDx4O3BwviuQI9oP+rM7Ol4/TnrUGZA+gObGR55x2q7teb32xEfeUdy6bQXkJ/7BQuonp696b+n8+NR20BbRC9WilSvUCn2A9MQOYdDScxw7pEG6F7RJ4B278wObiIB2Q4risBO1jrvmt1AfXrA/JtRXhmVhiGzN/S2ddLzqYKeQCQR98vOfu4ecZL3g5NogrhMETjfu90H9ceXbn1Q8huesEeKWB3SfEIxzeQyDET9ODCefiRNcMIOjLdk2Ezey0n4wc2+Jr0icH9fNfQSTNGwsGw/Or+JGhcHJvz6mCDsls4MlVZH5WwL29usW7PV4IGm1Rdb7n1cgWZqhXfjmS7bK0qv0wwjBDGlfLX8FQsIgJBX8aOLpPHydFSlmoMs6kAFLHnFlL0ef5UD9YL8Dk3kq1Zz4oGoV6qZ8/faDdSl9dk4FN2dbJqAzeEl+zeE+e+UyQ/oTv5eJupIbpzLYgpzFwtGbDLvVnbLCjsvOWw+Gm888ieoDnjFz3YAU0sfqPOWtXv+FzqTSS3kBaJGpf7gTLUIbReLJ32e0UDYOYL+GYyNWbcy2PGHzbydX1uZLS7VcuGvi48MwrjaESt0t3HdAcmeGKFpifgjgXG+R04jrxJIDfuJaX1vO3GjKf8vknOiynJQacQhDs4JuSW7G+l26VmQzUc9BY6xrxOtdsY38AQAA//9vnZCmeAMAAA==
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":888,"sha256":"46d08fba64c55ff85f02940727724a3b5197fc47da36a5fd31343e6437c958a4","modified":"2026-12-29T17:55:58.620658929Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/shop/releases/shop/app
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-app-00a057defea62073
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/6yU0W7cKhCG32Wu8a6xjcHcnjzBOUeKlCiqWBhv0NpgAU6zXfndKza7aZqmraX2CgsPw//9/scneMIQrXcgawL6EfVh8tYlkCeISekDSPBhr5z9opL1bhsf/bTVwcSiBAKDShgTyBOMytkeX56THREkVGXVFrQqqu5/yiVjkjUbTpnoKBf1HRAY1d5qkNCbvq8avdMVMkGxMTvTtIpzURujxa41qqJUKNXvul5zynmLrcGmpYYjMtoB+UYBT/WmatpNCQuBiDpgip+m4J+swRAzVjpOWZ0e/GyAZMqEeX8OA0g4GJwGf5TbLRBAp8NxSmgOeAQJd7fMqVs2wLIQCBj9HDRGkPcnmIMDCXNwcpqHebRSh2yRlPHRT1JeNi/Lf9nYl1fFq5V6jsmPIHs1RCRXlZcTl+V8EAjogCqh+YnHTDBa1lzQu+yxN7a3a2oXshrjaqe8uiUN9moeUtZ24UhhRgI2i1RUaFFTLBgVWDS1rguhWVlghbTcUVQV5/AD8vtLcu9fcre0YrUQJVvB/aZ2BfcV0zqDz/KfM+G/+PL9b7C3zubZkPKzNXtMcYPPapwG3Gg/ZtXnenjryMeFl2Suuw0IWDfN6ZxpY/eYZw/KrlN1z1ira9ExWpuS1ZRVyux2jeKcAgGnxpz/jyQsBPyc/n7TSQXM/xSY/2BAroGAFW3eZ+c1oFKuDOMU/IQhHW9wQmfQaYvfOX3/QC5O3j8sv5tIXta06jhrVyTzTe3yQGDEpIxKCuRpWZblawAAAP//9GXStbAFAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1456,"sha256":"04579951ec1e402f220f31d499ef0cafe097de5b23eb5b4728f73904c3ad1ef3","modified":"2026-12-29T17:55:54.908761138Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/wBhAJ7/ewogICJ2ZXJzaW9uIjogMSwKICAicHJvdmlkZXIiOiAibm9uZSIsCiAgImtleSI6ICJOeFB1by9iWVJPMW15eTRtYTJNZzQrSG9OVTgyUElTcXY4Z0VPRlBsQmU0PSIKfQEAAP//3ukSrWEAAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":97,"sha256":"52caeae7dc69ca53ee7a85406a384a1942601bb3fad63361f8e6909ede26a3b8","modified":"2026-12-29T17:55:54.32869818Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAA/6yWT28kuQ3Fv4vOLYeiRFHqU4LsKUCCYDdAgCzmQJGUp2O7u9Fdnuxg4O8eVNvrf0EmmUyOJbBU+r33xOKX8MlP591hH7ZpE/T2/rz4KWwDdqMOhFGEPZZhI7aSNPYyeGRBEvKwCbdyXn6834ftl3Be5LS4re8C1pgwYv9L4i3RlvBvYRPG57ANuvvt6X6/91PYrG8s9+ewDXbYe3i4LOjNed1MT3aOELYhp2reqFnBkb0adlLDCb0C0Gxt3eakUY7HsA01mVeeCp1MLTd1abmkLGpsXuipeMjZwzaU2bR1ZweYlZT7dBYr3CFDMRlP1Se/OyyX+sGpa2qk2HsG8uqUsIo7S3XHp/p/+Ajb0EgdazK2VNkNBUphLa22Moq2C+7Jb13OfgE+fzwcf3Oh+BLOh/uTrl9cnzfB/Lh8vNiz258Xub1dRV5O974JZ1+Wy2MwHFpAkxSznurEbk10diOwXNzCw+WDn3YvXh/2i++XVX8a5JzYPBGXkTMUragFRoU8ZsrhUj131+ew/fnXkFx9lrvb8GETDuPvrus+P38JN7v9eprfX6r/KOvx93Ln56NcgFbKp6X1yZdlt78+h81LCMOnFDbvFbjkImyfnX6tyf1u/WBFkNKzxd4txaITYutlxD5KrqAutcPlNb2V00WwzqOwNTEwTW3WNiBNyCXn6l15DffZfR+2AYariHhlIM6juVcrdSi2lNiLXir15MufZfm4yhBMFrlaDje+Dx8eNs+q/HSp+qokt4fr3f7/oAfoGIVZIueKsZSUojSpsVRONl0mEL/VY3pLWpSFbGaqDqPnMtyJuycRfNGjg0pqNiEjsaTEYwIaTwSeQ4HDw+Ybg3Djx+Ur0Jf7+pb6aenRfE8FRm8lGk+PxYFib0yxpZzRy5wj41vzvRLAGCXDVMBh1blJE4AOs2mmV+ZTG9Cw1ozO04dDVyptlO6ObOu+N+7Hxwv5zeDH0/3e7TvQeyN2TRrRhWPJLlFm4ggdDbU3NHqXe7ZRenVqVikbVVSsZFR6nYQ2ywu6UQMibYg9FxCvllvOaJpqoSJvfP7TM+Iz2xPpfyB7wqDhCDZi78CxgEpsOmoEzbnbTKOyvMVIJpg7pNzIezfWaQgTR2kjZ2uvMJqknpsUMUhCjTgVYSCZHTR3Wyt3d8fbne6Wf3HxJz992qn/TvVwv//6zV3b/v/u4+zSnBljTsax+CyxpT4jFOXRshBKfudj9/WGT6YsORnZVPfKig6kHdKLAJk6JmUqY/RqwIRo1gYOmym3S/x2i99dOpdC8yTgQzG7ppxF0Ylzb92mjPnYz65Ph/vjpRvt/JfF92t0z1c37Xy1O4TN8xW4Py+Hux/9Mcw/+Nztd8sqzotmO7v25Xzlv8jd8dav9HD332v4NCL8qiBw7rmzRmKBWBh1HVg8NgFJMmqd812EoHfJk6hqbp1SNqCcCMXGKML8SsFa3YlGBgLornMUQmguNmobmFJ4LcqQRT++qPCHw/hqbu521ydZ/DuyM1LxzjBj5uaxJC5RElicXW1KyzXpeJud5Ot94EQ0EqZBlYBR0trNGdzmK3JUn21iJZ6jghACNqokiJhZ2hvytzY+8f/14vFXJZi70/l7+r9xpso4IlKGWJBabKn0iAla1TqKFXvb/2e33GBqw5mtzDXzk1pmHzRZXF8ESNRzF+3UpRhistTIlSxTKd5Bvv1n9zRP/nvc54LXwM+LT/OOAZv2Ftm9x+LqUSpa7JlliiHxfNcvnH0wdNRUcoPs2hONkjUDYEr4yvNi6K1ptg6oVKmgTbY8cmulrXPxa8/leDy/mP2DH28Pn+/8u3rlYyd9Df+48n7GSbnmJKDREqdYEubYiVtcz4tcQYXfzzhVLKdUMpestaj1WaRzYTSgmdvLjOPcNSUthM0z28BiJMIpFRXthuHhw8M/BwBnPIEjOw0AAA==
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"contentType":"text/plain; charset=utf-8","modified":"2026-12-29T17:55:59.267666141Z","sha256":"1aba75bac008c63649ee48fd6e7283c9ce258c05b3547bfca643cdc969987fc7","size":3387,"version":1}'
      kdeploy.io/state-key: kdeploy/shop/inventory.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-inventory-json-a7d88964d785b4fa
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/+yWXU/jvBLHv8vo3JGS2Imd2NJeLGWhhS0IysvS1Qo5sdOG5o3ECRSU736U0kJWC7Q6R/tcPVeN4rEz85+/f9NnqFVRRlkK3DYgmKlgnmdRqoE/Q6lFMAcOWTEVafQkdJSlZjnLcrMsgp7IczAgFlqVuo1ORBqFq2cdJQo4YAvTHsI9zC6QywnhxNtlFBPmIJtOwIBETKMAOIQyDLET+AFWxEPKkb50qHBdz5Yy8HwqBUbIEyL0WRi4yHWpolI5FElXKYIYGG9lQG3vYofuWtAYUKqgULq8zYusjqQqyjZTvcjb7II4qyQYbZlate+rIgYOc6nyOFtw0wQDVBoUi1wrOVcL4DC5Jqm4JjE0jQGFKrOqCFQJ/OczVEUKHKoi5XkVV0nEy2KpEeflLMs5X71d/YxbaV+Wem9iBlWpswR4KOJSGes8V1tWP8udYEBQKKGV/EBlzyKeZVE8aUXOZBRGW4Q2xvZlrPXk88pXRaq0KjmXKhRVrG+dWxvfWm2Sq4J0USkDojZbFQYytBjrMerZPccXQY+5lPWIxYR0BbWYb8Mftb/zOTAgSvNKL1t6exulWhWpiIE/N0bHDc6ujV+8kFV6Hf7q+c7yBkExpZS59ottNyj6FruNpB0FZypOdsuZWTu8PxOF5vzllq11/N0Yn2wEA3JRqPYeQ/X/efJznzkYURthto3R3mK3kWXl9/da/+q09y1GiaUCF8meR0Lac0SIe4wS1iM2IZZFHFtiF7a02IbyKaHUtbG7TflvsduU/0lz/9NZC7JCmTXi4yXoln5ZAseMs2mUvq9PC6TX9RUMPzzyt2sm8uhqPS6gRmCAFFq07HSk8EPkIWZbLmY2I4gojIX0MfNsz5PAAfmOa1GEqYNsL3BEYFvSJaFEyncc7FpgQBDlM1Vo9aiBQ414uo/7l8eLxb5aOG60d8Ov+w/WTcK+LaJF7ZXl49g8Nx9G42HwvTjwTfescvcu433kW6w6vnwoQ2TNyq9nNyIcHBwe9R/MhTsdfxP9o2E03B9Woy/tjJhHaZvei4ItL5UW67Ji4at4SZi/U+B8otJBVtfHqdaji1zykXkycWd0EGeODB/uTW9eVfsH4SNiV8XxqKpnB3rvhO74c3l1nwyd/Lt1euyd09O9k3E4uHq8h8aAVCQKOKwdkIpElbkI2pnXth7a4dWB4Z9N/UyR9rRNh2+Bno7fPoLe+ubDNgh7Z0C8UoLzLYmQF1muCr3YV7lKpUqDSC1731Xo56+16dunF6XapzfX/PzVbBrPzGIORQSRLbjRif0L3OhnaRhNRyLvoKNUWkfptJ2w68HTGeCthbohHwPk9WzojuqumP8EQ47Mr+dHdwNSkXuBg5MnftGnwyhUO3g4udOX39DNjrqoa2cnM++uR08qicnDNb12T8k4P7QGe/njcOR73snhxZlchNk8topDf7TXzyZH7Cy9uutn6OwLNAbMXzjSrfrNFM9/HSXs8uGxGtGD6/MD1D/f/8oT6pR3o6edM3I5mlKGRH/v+Pw7GgxOhkXmJ6l7QXbyRVLTncsf4niKJuaPs7KcjzE9z6IKn0LzipKOI9r7/z/R5CNd2gOBb/zEv0zZ8F+E2dTDtuVsg5TX0OaX0TVp0zTNfwMAAP//zgAOcBIOAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":3602,"sha256":"f221a3a110952ec14b525d8ed3fae15d7796c087ec3c5153571a850aa68b3a33","modified":"2026-12-29T17:55:59.018879785Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/shop/src-app.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-src-app-json-13a3e20c19555779
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/+xY3Y7bNhN9l8F3Kdv6l8W74AtyEaBtgBQNkMViQVMjm7BECSTl1jH07sVYkq2tf1bbJAWK9Mq2OCJnzpwzM/QBdqiNrBSwwAGxQbGtK6kssAMYy8UWGFR6zZX8wq2s1MJsqnphtJituEFwoOAWzdG85ErmaI7frSwRGPiuH888f+anv3oJiyIWRfM4iZexH8XxZ3Cg5GspgEGe5bkfipXwMVp6GGarLIx5kiyDLBPLVZxx3/OWnOerNBeJlyQxxhmGsZcliJGXgnOOA3bB3A/juQutAwaFRmueal3tZIbaUGB2X5N3oqiaDByK0yI9b3QBDLYZ1kW1Z4sFOIBK6H1tMdviHhh8/hQp/ikqoG0d0GiqRgs0wB4O0GgFDBqtWN0UTSmZ0R1IjJlNVTPWP+4/PhK43dJsBKdojK1KYDkvDDqDp/07/cfxVXBAaOQWsxs4e6Gfpl4aLT8TzlUmcznFtnVeEcoAKts2K9QKLRrGMsx5U9in8Cnwn1zys4/J6gYdkORw5GKcJmEwi7IQZyHnYpYGOZ8JN4iClLsYeTlchH/lOHBAqrqxx7w+PUllUSteADu0zogS4TzwO0JUjR3MT8wfLb+AaRpEyTKYBOnJdBKiIwD3vCwWO5/9v1K5XL+TBTLWi21A8jk77r4LDtRcIykamq8l513C+V60jFI3iSYQbmQ7CZ6e+dcYcCLcdaaF/sr3hXBnbuQFs9AX8WwVBu4s4mG68rI85i7VgL4k3DmHtr8ff5gkcRKnyZT4z7aT4r+b4v+NVkWlcbHz2EfUOynwjRBVo2xHoGMdWvyOKwrlUpNUpfrVHo0X932mPl7L34ZeAjuP1kq+xg9NUXzsqjBQnVT82Bo0rqWxeg/towNbqTJg8NxpKltoecYtp+Jc8BUWR5n3BXouq0VXqsuO3hQA1fz+hC5Q+mFqLqjgdwatMy4Cl15PcYZ2BXbviCmiG+F7R/QD6WGSgK/UyJNCGJuohlpXNWq7f4s1qgyVkHhEfgzWw6MDVxJ8yiZ9O+fv4bF9qWH5aeR6aRRM0s/Z9vvopyu+P/F6LJ0t1sTKW9rpl2+L57QpjLvWGNRONz0Dx+ZnJA/Alaosp2nsmJQNFuXcbBbDODKrq0IKmla2iEdBvFo6fSTE8r+lnVue04Y0YXU40q+L7X8I3XQJvqIQjZZL9Yt6iwXSTNqNTPf7ThD6y9RNwylTycj2H9RNrRuF1GVvKedk8N2182opnFy7ytbRNPlqGdOGwF444MeWwwvEj5IoWbqJN2HgGtl+W+KvuBUbmrjeV6txryjlWtO10rlJ+rPFJevHu95uFoMVnCao9xWZj5vFqwl/dosI+rw+O2BqFDSNWSzrguKj/wn6Z6JSVL2Ol+yHQzccAPvLhvSAS3Uc+zQay7X9MPSrn3GHGmhAs5Zmxkpl5k1uUb+TSpoNXV9dWr2luil4UFDkwyk99OB5lO20K9O/fnq73oWGHE+Y2MIkXfpp4E258Y1sv60A8Q9e1gXORVWSDD/JbI12rMRcanNvbBvWL1V4devbcnxufhZl59LXXmcGNy/5OmTsAEZ+QWAeMfiWRl7lJJ1F/871CNLP/6QyXElpfOtK3wSpxGEUxmGy9Cf0qpEtXY5LtDzjlgM7tG3b/hkAAP//7Qu55LIVAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":5554,"sha256":"fcd4ed970ffb6267f5f7c5329e98eb000e50432fc2161e42dd8d7f128c7e7bc7","modified":"2026-12-29T17:55:55.831262778Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/6yVQY+rNhSF/8tVl5BgYzB426q7t2rVJ81oFBn7MmOF2MiYSGnEf6+ckAyjN83wpLeCxNf4+vM5x2c4oh+MsyDyBNQbqn3vjA0gzjAEqfYgwPlXac2/Mhhnt8Ob67eDV6nHgwsICXQy4BDihIO0pp3fgzkgCKAZLVNCU1r/TbgoClHwTUGqsqpZRZ8ggYN8NQoEtLptKVONolhUBJluNCsl51WutaqaUktKSCVl29St4oTzEkuNrCSaIxakhuR9J3DMN5SVmwymBAZUHsOw6707Go1+iJ2GUx+7U50bNSRxpwHj/6PvQMBeY9+5k9huIQG0yp/6gHqPJxDw9L2w8nvRwTQl4HFwo1c4gHg+w+gtCBi9Ff3YjQcjBn/DJMTw5noh5oH58VcEfB1KPyBV4xDcAUQruwGTW7fzrPlxmQwJKI8yoP4f1qTIKWF1QZ4ia6dNa9bUTslPbeeGVuzHBr3FgIMQGls5dmHHdjndZbHTeVfBj5iAiS0r0vAiI2XKmjpLWcvyVBJap4qWDIkqi6pS8AOAT5aDBIztx3A53d3O2IDeyg7EeUoWwmCbnF5l4cZwK787YDH8mCotOWdlRdgKqovalVQXEE/y0G2PVPzubGte/zQdCnE33o3nR5U8nA0J9NJj9DeMv0KoD8WXU8Ypr0m+AtOidiWm2QefqeEuvs9Vl3GJPKd1WtU5SRkvVFrLjKZIWKkaWmPBG1ipui8IVFmd0ywr1hB4r11J4OFR/7YYVc7j9khmGX2T/U1Fl1ja/qCohUNjbr0XzLn56NMfnCh788/tfoEjgQT2xmoQcBX0NxnLDxiklkHGAO5kg93FxHMIb4zbXuP4cJVtbCjmupWXC+bee/w99FLFXL/WTMnS5T/dSvwgiC8WWOemBa+Hjr5pGVa685MgvEtfiJUy773r0YfTH9ij1WiVwcsBLIE9v9xOLr69H9jzy/TVDcR4lecVp2uyclE7vSSLdc7TNE3/BQAA//8k4kjerAgAAA==
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":2220,"sha256":"c7def7808c3ddb5c28965fb9db4bf6db3b496e71aadfbb5e5e01f3a214476ced","modified":"2026-12-29T17:55:57.67048927Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/shop/src-remote.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-src-remote-json-44d781b49e1767be
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/6RVTW/rNhD8L4sepViiqC+ec+ytRR+QIDAocpUQliiCpPzgZ+i/F5TlREZdR2hP+lpxZ4czwzMc0To1aGBZBOIDxcEMSntgZ3CeiwMwGOw71+oX92rQO/cxmJ2zIv6JDUTQcY/Oh+qea9Uu9171CAxIQoo4JTGp/0xLlucsL5/yktZFmVX5C0TQ83clgEEr25ZQ0QiCeZUilY2kBS/LKpNSVE0hOUnTivO2qVtRpmVZYCGRFqksEfO0huhrDDhmT4QWTwlMETgUFr3bGzsclUTrAlJ/MgGd6IZRQhTG9Bjej7YDBgeJphtObLeDCFALezIe5QFPwODlR675j7yDaYrAohtGK9ABez3DaDUwGK1mZuzGXjFnZ44Ycx+DYWx5u1z+CNRePsVfZIrR+aEH1vLOYXTFufyyXOY/IQJhkXuU/8JyUmQFybKseAksD1K1akvtFG0f5MooO4wNWo0eHWMSWz52fk/3GdknAeYykrcjRqACXoltzbks4pyIJqY8SWJe5lVc5k1KkSaE0AL+Mf2ddhCB0mb086bu90p7tJp3wM5TtNIDfcrIRQ3D6K/ln6pffX5MaZqXWZokSb2B0lXtFkpXDB5mvtQv3B0Je1YWhR/sibGL265s3grk298hAsMtBlfD+P8U+lB1JKuTjOZ5uoGiVe0Wihb135PBp+ruy43UNJVFUsWkLGVMa0rjShYY07Zo60YSpCKHjXJ7PD4lWVIlRUo2jL+q3TL+t1v826qCG+N2x5Q9z0HWo/azfuYg2t0KaWXLEFPL1yUgHy55Yz5u1F/XYwSW9hDBQWkJDL5whDBCzyX3PARuxxvsZvcuofukht0lfgNqYDOokOOazwfKBXx4cIaLEOIBdShwBkVY0mE3Wybc99yLj98/e3BjgM1LhPT22JtweM2FdzHd1l8biEF7rvR8lLyeQfX8PeD4iQ0jEM3YgEHPlYbpbZpCq1Xs/EeiwsQL9kuL2/GnTf5ebefjlLmaDLakxZ1c/jQkYxvNZ+xg0PrTMxrUErVQOMtiTdfr21VQ4e5ry8LTZXNe36bvzsWcJhXJSFZusOiqdnqLVh3P0zRNfwcAAP//Ez6MaDkJAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":2361,"sha256":"6e29292dfaec6bebd5a563695ceb6e3edc89b6f5d6fbd44f7de9b7c500a4120f","modified":"2026-12-29T17:55:57.751598612Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/shop/src-web.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-src-web-json-75ca9b82a062270a
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xUXW+bQBD8L/sMKG0TN+GN4GuCYgPFplJVVegEG3Ly+Q7dB01k+b9Xh0ma1NiP7MzO7N7usoMNEw2EYLuGGgQPtKHKrNkWIfz09eb6aja7ubr2YIta0xYhBPAARc+UFFsUBsId4DPWAW2HL9g02HH5Ah6gC4/y1BoZMMGZcB6d5XbLAqrqJwiBbpvZJXivURR9kJeLcplUt1H8QNJ5VRYLCEGjmWTNyW15V8XZchml8xWEYJR95/JO78DMi+xHMieFo57UTFbR7YJUUbnOltE6iat8Ud4laRXF38tklayTLD3rNOYXZJWVRUyqgnwjBUlj4lxPF5j8fGv6VSK+J/FDniXpeoDK/KzCfbYkZ95q9ZDk7xSPpR45bYOas8MwPzzPAZJcqv8NRkQYJiz6Uvio1MD62OhAc1vh0/aU/gCPS3PsLqTwmTCoaG1Yj0cTGBw6qijnyCer1BvW+R23LRN+p9BnQhvKHXei1gNZYc/wz7SXNrTeTBvZrlOotS+t6azR0/kveAxIF+JM2Od/696j0kwKCKH/Eny+nAUXh1OtN26/2XiMLvHXb/DGa845dRmPlGuEvQe1FI+shXC39+BN8MIDhdpy47qwdY3YYOOuVzTHfwGFWlpVY/xERetK30GtkBqE8HK//xsAAP//WWvrgE0EAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"0bac8c2f6af8c8092a3d4e83c50b13dc32d2c65edbbbb885f76344dec8f19727","modified":"2026-12-29T17:55:59.048984979Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/src-app/src-app-1798566958963837983.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-src-app-src-app-1798566958963837983-history-json-ca3ea9a82147656d
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xUXW+bQBD8L/sMKG0Tp+GN4GuCYgPFplJVVegEG3Ly+Q7dB01k+b9Xh0ma1NiP7MzO7N7usoMNEw2EYLuGGgQPtKHKrNkWIfx0ffP1aja7ubryYIta0xYhBPAARc+UFFsUBsId4DPWAW2HL9g02HH5Ah6gC4/y1BoZMMGZcB6d5XbLAqrqJwiBbpvZJXivURR9kJeLcplUt1H8QNJ5VRYLCEGjmWTNyW15V8XZchml8xWEYJR95/JO78DMi+xHMieFo57UTFbR7YJUUbnOltE6iat8Ud4laRXF38tklayTLD3rNOYXZJWVRUyqgnwjBUlj4lxPF5j8fGv6VSK+J/FDniXpeoDK/KzCfbYkZ95q9ZDk7xSPpR45bYOas8MwPzzPAZJcqv8NRkQYJiz6Uvio1MD62OhAc1vh0/aU/gCPS3PsLqTwmTCoaG1Yj0cTGBw6qijnyCer1BvW+R23LRN+p9BnQhvKHXei1gNZYc/wz7SXNrTeTBvZrlOotS+t6azR0/kveAxIF+JM2Od/696j0kwKCKH/Eny+nAUXh1OtN26/2XiMLvHXb/DGa845dRmPlGuEvQe1FI+shXC39+BN8MIDhdpy47qwdY3YYOOuVzTHfwGFWlpVY/xERetK30GtkBqE8Hq//xsAAP//+xu/CE0EAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"949c0b89c7b9383c92160cce0615bd9a3b4981d8a3a35c8e999fc9306d5b4990","modified":"2026-12-29T17:55:55.997036743Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/src-base/src-base-1798566955678363420.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-src-base-src-base-1798566955678363420-history-json-83aae26d923ac5c2
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xUXW+bQBD8L/sMKG0Sp+GN4GuCYgPFplJVVegEG3Ly+Q7dB01k+b9Xh0maxMSP7MzO7N7usoMNEw2EYLuGGgQPtKHKrNkWIfxydf3tcja7vpx5sEWtaYsQAniAomdKii0KA+EO8AnrgLbDF2wa7Lh8Bg/QhUd5ao0MmOBMOI/OcrtlAVX1I4RAt83sAryXKIo+yMtFuUyqmyi+J+m8KosFhKDRTLLm5Ka8reJsuYzS+QpCMMq+cXmjd2DmRfYzmZPCUT/VTFbRzYJUUbnOltE6iat8Ud4maRXFP8pklayTLD3pNOYXZJWVRUyqgnwnBUlj4lw/LzD59dr0i0R8R+L7PEvS9QCV+UmFu2xJTrzV6j7J3ygeSz1w2gY1Z4dhvnueAyS5VB8NRkQYJiz6Uvio1MB63+hAc1vh0/Yz/QEel+bYXUjhM2FQ0dqwHo8mMDh0VFHOkU9WqTes8ztuWyb8TqHPhDaUO+5ErQeywp7h32kvbWi9mTayXadQa19a01mjp/Of8RiQLsSZsE//171HpZkUEEJ/Hny9mAVnh1OtN26/2XiMLvH3H/DGa845dRkPlGuEvQe1FA+shXC39+BV8MwDhdpy47qwdY3YYOOuVzQf/gJXA1NaVWP8SEXrSt9BrZAahPB8v/8XAAD//wizBDdNBAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"34e7736cf1d288a8ad7abe9a889dfea95868b4f25abae6acc84ea800fc552657","modified":"2026-12-29T17:55:57.79683382Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/src-remote/src-remote-1798566957519738367.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-src-remote-src-remote-1798566957519738367-history-json-11dae84c949a4a01
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/3xUXW+bQBD8L/sMKG0Sp+GN4GuCYgPFplJVVegEG3Ly+Q7dB01k+b9Xh0maxMSP7MzO7N7usoMNEw2EYLuGGgQPtKHKrNkWIfxydf3tcja7vpx5sEWtaYsQAniAomdKii0KA+EO8AnrgLbDF2wa7Lh8Bg/QhUd5ao0MmOBMOI/OcrtlAVX1I4RAt83sAryXKIo+yMtFuUyqmyi+J+m8KosFhKDRTLLm5Ka8reJsuYzS+QpCMMq+cXmjd2DmRfYzmZPCUT/VTFbRzYJUUbnOltE6iat8Ud4maRXFP8pklayTLD3pNOYXZJWVRUyqgnwnBUlj4lw/LzD59dr0i0R8R+L7PEvS9QCV+UmFu2xJTrzV6j7J3ygeSz1w2gY1Z4dhvnueAyS5VB8NRkQYJiz6Uvio1MB63+hAc1vh0/Yz/QEel+bYXUjhM2FQ0dqwHo8mMDh0VFHOkU9WqTes8ztuWyb8TqHPhDaUO+5ErQeywp7h32kvbWi9mTayXadQa19a01mjp/Of8RiQLsSZsE//171HpZkUEEJ/Hny9mAVnh1OtN26/2XiMLvH3H/DGa845dRkPlGuEvQe1FA+shXC39+BV8MwDhdpy47qwdY3YYOOuVzQf/gJXA1NaVWP8SEXrSt9BrZAahPB8v/8XAAD//wizBDdNBAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1101,"sha256":"34e7736cf1d288a8ad7abe9a889dfea95868b4f25abae6acc84ea800fc552657","modified":"2026-12-29T17:55:57.871998182Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/history/shop/src-web/src-web-1798566957590665316.history.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-src-web-src-web-1798566957590665316-history-json-6d8f8c391eae3e99
    namespace: kdeploy-system
  type: kdeploy.io/state
