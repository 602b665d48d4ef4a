"""Run the command line as `python -m ltr`."""

from ltr.cli import run

if __name__ == "__main__":
    run()
