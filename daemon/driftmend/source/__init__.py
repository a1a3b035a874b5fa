"""Git, and the manifests in it.

A source (`git/`, `folder.py`) gives a `Tree` of files. The reader walks the tree, and each
`Builder` (`build/`) turns the files and directories it recognises into objects. `Settings` puts
layers over the tree (`ignore.py`, `sops/`, `remote/`), and `variables/` acts on the built objects.
"""
