"""`python -m colonview`, the same as the `colonview` command."""

from colonview.cli.main import main

main()
