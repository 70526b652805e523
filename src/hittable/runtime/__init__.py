"""Devices, and the programs of stages that run on them."""
