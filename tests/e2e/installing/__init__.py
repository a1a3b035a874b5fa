"""The wheel, `install` and `uninstall`, and the permissions that are shipped."""
