- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/wALAPT/dmVyc2lvbjogMQoBAAD//1RWifYLAAAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":11,"sha256":"cd22e9e9cb232bcd0a7ef6520716c646de08edfc788ea486934fd0ee80dfa494","modified":"2026-12-25T17:13:29.155454486Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/wByA438a2RlcGxveSBzZWFsZWQgMQor8xz30EsrSlhzpQ1uwPDQNmewSz6cxUTJl/5CPrkwG+Fuzwsu8wuOMcPpxuW97loM5x/xnik21YqYArkmKFuJstPG6BW0llKyaqFEyZOSByTy5bXrNwyXqU92eK5CP2M1vF34v97pvHChJMq6gGnbkDQd47B8QOk6K/nnN/jA4IDo753tIWFx/ltqhepGkPHYy3x42FEkewID7vIjjyaM1KYfaReI+q9FEWt6zH0n3OiXQ3acmbxdd8x8L4lgrbWufhgO1tbD1nLEuUiS7xYFY2f29dLvqiNfmdXnaegFZ6MHHiFbM0iIn+YNcGH+W0ih31PFTKdytSlPnsVQ1EOwhBZ/0QThAJ36StOdCZUhdPv0jO/I03q2Ht+A6Bgwfd6ZCxPSFcr8tDHOZoqtd9ZOZSG1G01ca4kAjjLf97F4TkhWvqotMerCnMMbLbew7tFJMr7tMVdqvGhQHZhWtvAYqwWx5zLqozMmQFp2o4lYRDwHwGXY1psiy8LRl6NeELhJgWhdvpIEmXoNoXTPg79JL6vCGVbiFmFSr1vPznJlO5SB/O4AJ7mJ4YzqBxEt1nwdmhzJlOomfF5nhTwDL2G7yIuau6yUM+iNP3VQ1WG+7vQC9t8eWtPwy2ZYcetoA8pm3sL1HsWPskhvGE9mQDkuVwUO3yqXJDV7RaTZ07CuytOtAkt0+OF4IOBSoUwhpRHSuliW0tONsAmVEdBtyHRloH2NricHkEGL+E3UxwH9n3mCwzdqzI9B1u2cU7uURwdXEjUaJBw0MNLY4VcM52IC6eXhUzfzH6lmNTsYg+JxsOgGCQZeEOTttr/fWBkSO2N8VNMD2xkO0RH45fUxthMdPXK3N7Ohl0JdBVvAAixOn6Xo8U81l6rEw+vyTdMogGekxb7jItXwRZ9XDUZo7hqKT/+iPaCWQrCVmcCAJHcG6cKbtkEFqlgx0qHrMOGdGc9B+FtKQNeWH0ujuQOL7k7KF22z63KEavbWt2cqkP+PDo5r/rpFmicgM3kVb2lzMzchj4TTnOT3ryTlfeAT2FzyWoV3rDfa9dS3eLWJlPoNrUG/ncgZFN90OKqyq4l0w4626TA77zYTaq/AWYIotdytP5lslwXq8155wazXVpzZYwvq9dbZR3qPEkxE/jlJInE0AQAA//9+mwgMcgMAAA==
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":882,"sha256":"7e6d101e8b12bf0b25d60587252cafa68afe4047d1a8fc09600e56254965cbd4","modified":"2026-12-25T17:13:28.905936679Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/shop/releases/shop/app
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-app-00a057defea62073
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/6yTz27cIBDG32XOeLOA/861eYK2p0Q5YBg2KGtjAU6TrvzuFVlnU6WpYqm92Ag+YH7D953gkUJ0fgSUDPQ96YfJuzEBniAmpR8AwYeDGt1PlZwfr+K9n650MLHYA4OjShQT4AkGNTpL53FyAwGC2Iu64KIQ1XfeIJcouh2XUjailvUNMBjUwWlAsMZaUepeC6paTqXpTVmrpmmlMbrta6ME561Stu+sbnjT1FQbKmtuGqKKd8DeKOBR7kRZ7/awMAgU/Rw0RcDbE8xhBMxfnObjPDg8YyDGez/h6+S69i3Dn5eKsw4Y6DkmPwBadYzEID1PmXPdsf5eNmZtIJXI/K0PXJZS8lrc5D5446zbol3YZozgH52hEPHB0HT0z4iGrJqPKde2cqQwEwOXi6xFJzpruoIrUkXZtE3R5RHVpjIkpe2rEv5Afn9JPvsT7ratun3XbuK+aDdwv2K60dATfnkh/Lq+/zVZN7rsX8QfzhwoxR09qWE60k77IVf9ooffO/KxcH3zbbcBAzdOc4o5TsYdKOcD+lb2VHGrZW0FKdtJUdretK2wVmojgMGohuysj0pYGPg5/f9DJxUo5/6fAvJqiC05e++di0ERN5pxCn6ikJ6vaaLR0KhdTvrp0unbO7Z28vZuYfCJM0XbNFUn+RZnvmmXOwYDJWVUUoCnZVmWXwEAAP//wPPmDlQFAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":1364,"sha256":"60ffa56643d26d1bba9f97ff6eee2d8bd372ae1a498cb0259e4d9967bdc1747d","modified":"2026-12-25T17:13:29.158143608Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/wBhAJ7/ewogICJ2ZXJzaW9uIjogMSwKICAicHJvdmlkZXIiOiAibm9uZSIsCiAgImtleSI6ICJqK0JKV0hWNmVPcHRqeFNFV2pwRWplMkgvdHNzeVAzNzg4cFY3MURlWXNnPSIKfQEAAP//t00t3mEAAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":97,"sha256":"0840951cd4fa75fa5a934fb4c83b4a07bffa5bbe2f583a20c9293e7475462724","modified":"2026-12-25T17:13:28.902390134Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAA/6SWTW8kuc3Hv4vO1jx6oSSqT0+QPQVIEOwGCJBgD3z1dGx3N7rKk10M/N2D6vFO2w524EGOqqJI/cg/KX0On+y87I+HsMs3Qe4fl9XOYReyACRBitw0RaiJI8LkaB3mTIVnIQg34Z6W9cfHQ9h9DstK59U07EJJpcdcYml/y2OX667gP8JN4F/DLsj+/8+Ph4Odw822Y31cwi7o8WDh6fJB7pbNmZx1iSnsAlWmjpkoZe3QlHsaEwrV6SyqeXNzlkinU9iFKgOSVax9TCPNxdhTY+i9tsqVno2ZFtuils5DoMxmOCYKF0HqOUnylNv4zfXZHo7rZl/7zAIFRh9Uk0rRqjS8cWtVesVn+38bh11o1aynnlLCVvpoPqgIzKY8ewacG+7Z7o0WuwAvH4+n/7tQfA7L8fEsW8RtfRPUTuvHS3n2h2Wl+/styev50W7CYut6WQZJzsVyVs19SBMnIppIEzh56S08Pd2EI//LZF3C7p+fw93+sO374/Hg+9s/0xboQA+2nOgSejvP86dtZeu6P9wu4eYql/DpkqHfO+vjfnNvFXuBOuMY6hGsUuQ8R0wZfaJV7qyXbXJP5wuITS6zgrYCA1ChZpRCJdlMqcrsW0yzLT6lSlwAfYI5Um3TEvaqk3zg6PNiKWdb/0rrxw06KK30YT3e2SH8/HTzNQc/Xay+mYD74+3+8N30TVVSBYwwWSOkPOJMCWOz0YvQzOD9DX2uc2waxEppppmaTGLPWKGKiF/pi5WGaNStVXGtajkpdJ+ok9PI4QXg+4p8Z6f1G4iXrvmNDFhz6dyjWekRZm+Re4dIXVjaqGAJXpONOsErDiKuIJB7HiTWJtXhJXm5klWt3YGHtD6Ah80CQ51mY3VrsmXszuz0pQe+m/J0fjyYvpdzpE2JpHGTVoSmM9IcOWoVT25kKPKaM5VcujfLWABbUesjN8sz9UyjpHzllFJLK1AmUzPyxFY4u84qc9bZ5GUF//KV59qTX7DehZGYoJlSlGEtbiEjZ2rRmlaFVjOovcZABiNCnz4clY3T0M4pdzBDZrxiWC4Fp9cGqfbcuZC1BJ3Jp5Vhm9/9w+l+L/v1v0r2k50/7cX+IHJ8PHy7A7ex+l5x1lRariXOIRjBsEUqs0fOZWDlRoj+mrab59ynlALDRSdbltF6zbnmBP6CthGZNcA0JBc2p+I4S2NqnFuzTfT71R4u4yb7bFh7zoS5DEUcWZskzG5QRuUvQ+j2fHw8XUbI3n5Z7bDxLR/ucPmwP25Sfxb347IeH360L8Q/mO8P+3XLxDVBe721dflgv9DD6d4+yPHhvQlz5docMGrXGQEKRfZpMTXQNFhHq29UzljZWnap3YuRz1rAWRGLexUtL+dUrVkHZpPh0lyUGMS19IIJPYWXOWBa5eMV+k9H/qYmHva3Z1rtvZgye6rQIJqybDM5RaQksQs0RyIEeaMLJsmu3YCbjUI+eIgWH0o9+1R9oYvkEyo1aAk0VenDM2fO3rOMIfoK83WJnmH/fqnfN3l9f17ePaKtFxPHEdlHjyCpRhxqcfKlU1nB+c3l0zuqDmjbq0itwlCeNQMWr6ZTrrS+XU29Ok7WgsOoFEe3NkZVb6bff/k8v7J+n+2rwbNkZxEUwji0eARoNVKT7YnRmvTRDccbuuI549b/zAO1twZYIHMZlqm0xi8kW2e1iZ2aDahJRIAzKWdrTmAYXrftabkW8Qc73R9/fbD/aZh9+fv2MZETloEgET1zBEwesTLE1pm1M1Ob+U09qZU0BrFbJsuotaeJlEqtw4qNK3FOWcfAaQjZbbaBVp1ojqLaUx/h6een/wQAAP//Dbz38ioMAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"contentType":"text/plain; charset=utf-8","modified":"2026-12-25T17:13:30.766106955Z","sha256":"3da3edf604a032c7e51b4be94ac38cb485cfd0ce1510c8d8afc91b16a7383682","size":3114,"version":1}'
      kdeploy.io/state-key: kdeploy/shop/inventory.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-inventory-json-a7d88964d785b4fa
    namespace: kdeploy-system
  type: kdeploy.io/state
- apiVersion: v1
  data:
    gzip: H4sIAAAAAAAE/+xXz4+jNhj9Xz71CAn+EWx8W22ve9qqhx2NIuMfiTWJQWBSbSP+98oBJow2ybAdtb30khD8Yfye33ufc4aTaVpXeRAkAbU36qWunA8gztAGqV5AQNXspHd/yuAqv273Vb1uG5XKuoYEDjKYNsTqo/TOjtfBHQ0IwBnOU4RTvPkNMYGIINmKUc5IgVnxDRI4yp1TIMBqazFVpcJmw5GhutQ0l4xxorXiZa4lRohLacvCKoYYy02uDc2RZsZsUAHJFQacyArTfJVBn0Bj2qprlGlBPJ2hazyI+Cnq7tAdnRhxCNHuq1pMd8fBrxH+MJSOhZCA6tpQHUFYeWhNAuF7HZGOj4xflydjbWNkMPoOEznjRUYzvvkWmai0s25JbZ8sB9JUJ6dN04qXrjSNN8G0QmhjZXcIW7oleJvFZY6QQtOZBFxcL9mwnJO8TDFFZUpLS9KCcpyqXDG74QaTPIcf0N94HSTgfN2FNkpku3U+mMbLA4hzn8z2jK4IHnas6sJU/qrM2fA7lHKcUcowX0LptXYJpTMG9+ZwXLX79YmKz3vZBCEGL0w82jfSePAgJFDLxkS3fVSVD5XGMkoyjDhdQMusdgkto+Jvbf2r0m5LjHKKstySVCNrU0o2PJXa8jSXBWOF4VzTEhZK7B34qMCUbThZAv9auwT+g839ZTamqsasT0h8Naoxg14ukbM+VDvnb/MTI+l1fIyZu1O+sZms3e9TqMMJQQIvzmsQMLw+po0JUssgoyml91WQMdsvHh02dKWq47p9cfWnP6QLICBmQwxULy/JPq07/mxrqWIGxgVD3ydzC2+31pmD/iK93JkGxDh9egWS0kyjTBsCySUfXHDy8OkHBDE6plz4r/H93PsjRSAeM7YgBa6M3c2fyYSLetyNrH41rBALzVk3VW2a8P1XUxuvjVcudtrzG4aenif9xaur8p6e++Q941K6yQqEhrPC4w45q/0HjPu58tbtvsj6kvWDd1sTgvO72OKm5I8uGTtodMO85L6DX+eGea+8K7J5+ZXN89/z8QxD1OkHrSxLrBXPY2xvt+5DVv5XUf4015ErEO+y97+t7/wFoJsMk+W2HmqX2HroXrPjyHhjOvTebrW2IJxzqlJGsUkpLkha8pylWFuucs6ptBgSGC08TnlN0OFGnPrxKYzmKMNFtuS8P6vtn5O5z/u+7/8KAAD//7ln0bm1DQAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":3509,"sha256":"dd6069326e6c8e36b3cf675ff43df70b9ae62aee2bafbe3ea0c8072396978f4b","modified":"2026-12-25T17:13:30.759086061Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/+yYwY6jOBPH36X0HaEbG4PBt9G32sNIc5rVrjSjUWTsIm0lAQQms7NR3n3lBAJREpqezrbm0JfuEP9xqsr1q7K9gy3WjSkLEKEH6gnVqipNYUHsoLFSrUBAWS9lYf6R1pTFY/NUVo9NrfxMNggerKXF5iDfyMLk2Bw+W7NBEEADGvuE+jT6g3BBQkHTB0Z4lJCIJV/Ag41cGgUCcp3nlKlMUYwSgkxnmsWS8yTUWiVZrCUlJJEyz9JcccJ5jLFGFhPNESOSgjf4AdvwgbL4IYC9BzU2ZVsrbEB83UFbFyDcX1G163ZjRO+IEM1TWYn+6270swvAccjvleCBahtbbkDkct2gB/ZH5Xzt3un+HV512hqlRX0jFmEUxZzwiHxxsSi1yc0c7d57gSt1uTUa60as2gzrAi02QmjMZbu2C7YI6SJwdnY+2bpFD4wzGFMiM5Yyn4SZ9BnN3Zor6asw0VwHmOssgwv3r/wceGCKqrWNS6rFwhQW60KuQez23mjZ2ENIj4tWtraXn7JzNPxcTFNCwjSgs2J60s6K6SiEP+Rm/bil4v9lkZvl72aNQnRI9LE8z4/Jd8GDStbouHt9ek6nXBwHKWfpnOicpLOC02X+tQw4Jdz1TKOcyUCHsc9DpnyGQeAniJnPQlS55BHjJIWZmfac92mc8DSZBdygneX/5AL/bzSqyhoft0R8xnprFH5QqmwLe0yfQx16/I6OrD6PRky6KtWNdmXn2XnP6JOV+bOv97Al4MHKFBoEnNviqhFaqaWVjllZFKWVrvwfED4u9IMqN4/NylQfvktjQYAz05XcQh5q/9EH99BUUrkK6YyH/d4b871Y5AbX+pMs5BJrEN3k/uCWr+Msy1ScgHcoHsYauf5w4YerK33R+DW8/DkrXMBATEVvTqEYwjdVqHpU5/XEK5X9xLUQMxmu6rLC2v74DSssNBbKuNa8OwvW1299WrpPQyJ+/bb3nuM7iQIWs5TNKW+D9r/h+9gaPslqjHZVtwXq63XQATIIbgN+mhjGnfVmvo3lQzR3P4f1yX6XqK8kO83TIKBU3oHsN/TxxXF2kXKVrV9593wRuXeqJ7bJSUTTmCXRPKp77RtSvcLKNc1bHbsb/jWJ7oy7mpWjnfiMTp0FXLGM3qNT35XnKQ9/luapOd9ZnmI5jmjM5u3AB+19Wc6kVU9uC/6xzMbNeWOWtbTuNHaL5EFxCfN41tuduVcNe++PpZO/ujMPpt0BZZnHSaqUO3YtFubKpnvkhhNc3XqPNN0x421cPWN6jhEuYCCei+A71hNYpyEPwoTzOS160N4Xa/xbbqo1Hk6mWyL+MnqJdsx3bupmqk/345dsX536NuTn8gH1o0n3OF73prrUvdhMvqxt6zyNcpLRm9vwC29uEn+h7Lh/I7/PwH+RLS6M7h66SxD3eBHVd/5v888CHiaMkDn8j7Sz+D/eN40uFrsvRHeLff0wTaOAqCwjfijz1GeahX5KOfoRV3GEUZ5wGsDtS8Xjb7ipJ69TGWFpRCmfc+Ew0u6/eeOGv9/v9/8GAAD//7S0KpOKGQAA
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":6538,"sha256":"2f882f55c95beaba2062ed0b87de43a058c44f0561d0478d291e2336661a2e48","modified":"2026-12-25T17:13:29.430287923Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/8xWwY6rNhT9l6suIcEGY8e7p1bdzapVF280iox9mbGSGGRMqmnEv1eeQMho8hKe1EU3CYmP4d7jc87lBEf0nW0cyDwB/YZ61zbWBZAn6ILSO5DQ+Ffl7D8q2Matu7emXXdepx4PTUBIYK8CdiFuOChn6/E62AOCBJrRMiU0pexPwiXJJd2sCCtLygtGv0MCB/VqNUioTV3TQleaIhMEC1OZolSci9wYLarSKEqIUKquNrXmhPMSS4NFSQxHZGQDydwJHPMVLcpVBkMCHrum9xo7kM8n6L0DGT9l2+/7g5VzK1J2b00rp4Vx/Y9IwnkpnbGQgO670BxA1mrfYQLhvY39jrvGr4/NEetRBTQ/4oPkOSPlpvwe+WiMre0S7JD8VDu+OVqDvpO7vkLvMGAnpcFa9fuwLbY53Wax0rGr4HtMwMaSNa0YMaJIFRMsLZThqRAZT0Uh8pLzrEJewxcCbjwOErCu7UMXtbLdWhfQO7UHeRqSq8MrVjk9H13Thwl+UenV8iNWOSEsY/kiVi/YhaxekfiuDvv1kcpfG1fb19/tHqW8mGPi87NK7u6GBFrlMXrwvxHqffHRcsMEF2IJTTN2IU2jD26p4SK+26rLjSF1nbGUEZOlBc8xVUxnaZFTxkVdGMYFLFTdAwbyLN/QsuBLGJixCxm4e9S/XK3qxuP6SEYZPal2UtFHLK2/KOrKoTG3ZsCYRPdu/cmJqrV/TTMAjgQS2FlnQMJZ0E8qwg8YlFFBResq55qg4jT4cPL5jFe6Oay7nW2//a1sAAmxvpi/Tn0Mgkv98XfXKh3TMhYOw5BcO327rS3uzZNy6hU9yPH+6dxPWiITVVXH1IkxYoNV+29fuohLU3z8H3r86RoiUyAfMLcsKmby7sfVZNSlM/JGyl98LeVCD7e+adGH99+wRWfQaRuH9ekTYc8vkyzj1azG55cheeRvRolgLF/k7xm70N9n9V8l3PjHNFpvp1vJNa8EyVJFRZ4WhLBUVJqmpWK0rAwjWUXhx+l2fka89f1sZzlnhGzOL1oPXixm7PCSXDF8GoZh+DcAAP//NV6zticKAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":2599,"sha256":"5aa390542bf0639b947445c62d029d613673991c908849178fb35d7c5fc7c567","modified":"2026-12-25T17:13:29.172463669Z","contentType":"text/plain;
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
    gzip: H4sIAAAAAAAE/8xVwY6rNhT9l6suIcHGYOzdk2bbVasu3mgUXfD1jJXEIDB5mhfx75UTMsmoeRPUbrpJAF/b9xyfc3yEA/WDaz3oPIHmjZpt1zofQB9hCNhsQUPbv6J3PzG41q+Ht7ZbD32T/qAaEthhoCHE6j16Z+fn4PYEGnjGy5TxlBd/MqlZrvNsJbOsEjlT6jsksMdX14AGa6zloqkbTkXFSJjaiBKlrHJjmqouDXLGKkRbK9tIJmVJpSFRMiOJCqYgucKAQ77iolxlMCXQ09COfUMD6OcjjL0HHX91N+7GvdMzDq2Ht7bTl6/z4B8R/nkonQshgWYcQrsHbXE3UALhvYtI5ynz32lmrO0JA5lfMFEKybKiKMX3yERrnHVLaqdkOZC+PThD/aC3Y029p0CD1oYsjruwEZucb7LY5gwp9CMl4GK/tSqq3GYmZcbyVJRYp3Umm5Qza7LcWqUqC/9Af2c7SMD5bgxDlMhm43yg3uMO9HFKbs5MrHJ+PrF2DJfyD2XeDD+gtMiYkIqxJZRea5dQesPg9sSX+0nrA9dPrqcmtP271mdHXNj8LJCH0yGBDnuKzvuvCv1adWUuhcxVvoSia+0Simb135PBh+ruy63MuTJVgakUQqbCYJkiUywtsVSGMlsbIWCh3B7BL6USvCgXwf+oXQL/4RH/dlOBXTesD0w/Ubdr3/fkw0k/pyBafxbSjS1jTM2jc/B8ueQn82Hn/rpEPczbQwJb5w1ouPYRw4gCGgwYPYvetwFj9J8sfD7jVdPu18PWdd9+oAugIfYY89bjKfjPAOLL0GETAzJ2DtOU3Pp7s7GOduZ39PhKPeh58fSKKbUMjeAUs2azcd4Fh7tv94HE8Uty/E+w/ss2Im+gvyJxQVJcSXyQVxe7LroZ7yT8h7W1Xmjjrm876sP7E3XkDfnGxfv5+Imu55eLNOPTVZDPL1PyyOKVElJxJpdY/Fq7xOJn9d8k3PzhcqfeTzfGSkRDmBaUNangSqYVijy1zDBRk8pzoeDX6XbeIy79dbArzsqi4MUS2Nfa6SW5ofc4TdP0dwAAAP//7MnVBhQKAAA=
  kind: Secret
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":2580,"sha256":"6a4816a5e5ad17cc02fd5341d2d95bbed2daee9313a13a9c4fdb9bdfad430692","modified":"2026-12-25T17:13:30.732219112Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/shop/src-web.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: shop
    name: kdeploy-shop-src-web-json-75ca9b82a062270a
    namespace: kdeploy-system
  type: kdeploy.io/state
