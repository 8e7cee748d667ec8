"""Runs the Pulumi program in the working folder as an inline one, which needs no language host.

Usage: run_program.py VERB... ; each $CONFIG_name is a secret setting.
"""
import os
import runpy
import sys

from pulumi import automation as auto

stack = auto.create_or_select_stack(
    "test", "platform", lambda: runpy.run_path("__main__.py") and None, opts=auto.LocalWorkspaceOptions(work_dir=os.getcwd()))
settings = {name[len("CONFIG_"):]: auto.ConfigValue(value, secret=True) for name, value in os.environ.items() if name.startswith("CONFIG_")}
if settings:
    stack.set_all_config(settings)
for verb in sys.argv[1:]:
    print(stack.preview(expect_no_changes=True, diff=True).stdout if verb == "unchanged" else getattr(stack, verb)().stdout)
