name: platform
runtime: python
description: A kdeploy deployment in a Python program
