"""`python -m riskwalk`."""

from .cli import main

if __name__ == "__main__":
    main()
