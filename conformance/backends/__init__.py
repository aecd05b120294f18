"""Private: one adapter per linker. They translate and never judge.

`conformance.adapter` is the public face of the interface.
"""
