"""Readers for the files that device-code linkers take and make.

Every reader takes bytes, needs no vendor tool, and raises `errors.FormatError` on damaged data.
"""
