"""The `umbracast` command. Each module imports the library only when it runs, to keep `--help` quick."""
