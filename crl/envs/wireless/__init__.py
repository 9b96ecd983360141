"""Wireless resource allocation: power control, power control on batteries, and Wi-Fi slicing."""
