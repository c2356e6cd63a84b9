"""Devices, streams and transfers."""
