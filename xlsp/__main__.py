"""`python -m xlsp`, the same as the `xlsp` console script."""

from xlsp.cli.main import main

main()
