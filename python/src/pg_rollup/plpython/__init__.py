"""Turns a Python function into the body of a PL/Python one."""
