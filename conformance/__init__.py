"""A conformance suite for CUDA's device-code linkers."""
