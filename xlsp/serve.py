"""`python -m xlsp.serve`."""

from xlsp.cli.main import run_command

if __name__ == "__main__":
    run_command("serve")
