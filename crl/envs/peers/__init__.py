"""The real Safety-Gymnasium and OmniSafe, which are optional."""
