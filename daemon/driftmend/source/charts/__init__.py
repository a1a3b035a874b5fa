"""Helm charts: where they come from, and the real `helm template`.

helm never fetches and never holds a credential. It gets an archive that `package.py` has written.
"""
