"""Label files, one module a format. `format` says what such a module declares."""
